//! Finds annotations that are where nothing reads them.

use crate::model::{Annotation, Holder, MisplacedAnnotation};
use crate::source::wire;

const EVICTION_KEYS: [&str; 3] =
    ["cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict"];

pub(super) fn annotations(cronjob: &wire::CronJob) -> Box<[MisplacedAnnotation]> {
    let job = &cronjob.spec.job_template;
    let has = |holder, key| match holder {
        Holder::CronJob => cronjob.metadata.annotations.contains_key(key),
        Holder::JobTemplate => job.metadata.annotations.contains_key(key),
        Holder::PodTemplate => job.spec.template.metadata.annotations.contains_key(key),
    };
    let ours = Annotation::ALL.iter().map(|annotation| (annotation.name(), Holder::CronJob));
    let keys = ours.chain(EVICTION_KEYS.map(|key| (key, Holder::PodTemplate)));
    // Charts put their common annotations on all three, which does no harm.
    let absent = keys.filter(|&(key, read_on)| !has(read_on, key));
    let misplaced = absent.filter_map(|(key, read_on)| {
        let mut holders = [Holder::CronJob, Holder::JobTemplate, Holder::PodTemplate].into_iter();
        Some(MisplacedAnnotation { key, found_on: holders.find(|&holder| has(holder, key))?, read_on })
    });
    misplaced.collect()
}
