//! A key of `--copy-labels`.

use std::str::FromStr;

use compact_str::CompactString;

#[derive(Clone, Debug)]
pub struct CopiedLabel {
    pub key: String,
    /// As kube-state-metrics spells it.
    pub metric_label: CompactString,
}

impl FromStr for CopiedLabel {
    type Err = &'static str;

    fn from_str(key: &str) -> Result<Self, Self::Err> {
        let key = key.trim();
        if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) {
            return Err("not a label key such as team or app.kubernetes.io/name");
        }
        let mut metric_label = CompactString::from("label_");
        for c in key.chars() {
            if c.is_ascii_uppercase() && metric_label.ends_with(|c: char| c.is_ascii_lowercase() || c.is_ascii_digit())
            {
                metric_label.push('_');
            }
            metric_label.push(if c.is_ascii_alphanumeric() { c } else { '_' });
        }
        Ok(Self { key: key.into(), metric_label: metric_label.to_lowercase() })
    }
}
