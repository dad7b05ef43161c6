# Every alert, for templates/_rules.tpl. "make manifests" renders alerts/cronjob-exporter.rules.yaml from the two.
# `problem` is the label of cronjob_alert. In text, <cronjob> is NAMESPACE/NAME and <why> the cause or the reason.
# In an expression, <cluster> is the cluster label.

# Each gives two rules: NAME, and NAMECritical for critical CronJobs.
problems:
  - name: CronJobFailing
    problem: failing
    summary: "CronJob <cronjob> failed: <why>"
    description: A scheduled run failed, and none has succeeded since.
  - name: CronJobMissedRuns
    problem: missed
    summary: "CronJob <cronjob> is missing its runs: <why>"
    description: No Job was started for a slot that was due.
  - name: CronJobStuck
    problem: stuck
    summary: "CronJob <cronjob> has a stuck run: <why>"
    description: A run has been unable to start, or to end, for longer than its start timeout.
  - name: CronJobOverrunning
    problem: overrunning
    summary: "CronJob <cronjob> has a run that takes too long: <why>"
    description: A run has been active for longer than its run limit.
  - name: CronJobOverdue
    problem: overdue
    summary: "CronJob <cronjob> has not succeeded in time: <why>"
    description: A success was due, and none was seen.
  - name: CronJobInvalid
    problem: invalid
    summary: "CronJob <cronjob> has an unusable schedule: <why>"
    description: Its schedule or time zone cannot be evaluated, so nothing runs.

notices:
  - name: CronJobFlaky
    problem: flaky
    summary: CronJob <cronjob> keeps failing and recovering
    description: Half of its last 20 runs failed, in spells too short to alert. This ends under a quarter.
  - name: CronJobUnusuallyFast
    problem: unusually-fast
    summary: CronJob <cronjob> succeeded unusually fast
    description: Its newest success took under a tenth of the usual time, so it may have done nothing.
  - name: CronJobSuspended
    problem: suspended
    summary: CronJob <cronjob> has lost every slot to suspensions for 7 days
    description: Nothing is owed while it is suspended, so no other alert will fire.
  - name: CronJobCriticalSuspended
    problem: critical-suspended
    summary: Critical CronJob <cronjob> has been suspended for a day
    description: Nothing is owed while it is suspended, so no other alert will fire.
  - name: CronJobCriticalVanished
    problem: critical-vanished
    summary: Critical CronJob <cronjob> has vanished
    description: It was deleted, ignored or left out by a selector. This ends a day after it went.
    command: kubectl -n {{ $labels.namespace }} get cronjobs
  - name: CronJobInvalidAnnotation
    problem: invalid-annotation
    summary: "CronJob <cronjob> has an unusable annotation: {{ $labels.reason }}"
    description: It is on the CronJob or its Namespace, and has no effect.
  - name: CronJobPodDisrupted
    problem: pod-disrupted
    summary: CronJob <cronjob> lost a Pod
    description: In the last hour a Pod was evicted, preempted or lost with its node, so its work started again from zero.
  - name: CronJobOrphanedPods
    problem: orphaned-pods
    summary: CronJob <cronjob> has Pods whose Job is gone
    description: They keep running, and keep the autoscaler from removing their nodes.

# About no one CronJob, so they carry the exporter's namespace.
cluster:
  - name: CronJobControllerStalled
    problem: controller-stalled
    summary: The CronJob controller has stopped starting Jobs
    description: >-
      CronJobs in several namespaces have missed their slots, and no Job has been started since.
      Their own alerts wait, unless they are critical.
      Run: kubectl -n kube-system get lease kube-controller-manager -o yaml

  - name: CronJobExporterDown
    expr: |
      count by (<cluster>, namespace, job) (
        up{job=~".*cronjob-exporter.*"} == 0
        or up == 0 and on (<cluster>, job, instance) last_over_time(cronjob_exporter_synced[1d])
      )
      unless on (<cluster>, namespace, job) cronjob_exporter_synced
    for: 3m
    severity: critical
    summary: cronjob-exporter does not answer
    description: >-
      No replica can be scraped, so a failing CronJob would go unnoticed.
      Run: kubectl get pods -A -l app.kubernetes.io/name=cronjob-exporter

  # An install is known by its namespace and not its job, which may be renamed. `max by (<cluster>)` lets a scrape gain
  # a namespace label. An exporter that is down has the alert above.
  - name: CronJobExporterAbsent
    expr: |
      max by (<cluster>, namespace, job) (last_over_time(cronjob_exporter_synced[1d]))
        unless on (<cluster>, namespace) (cronjob_exporter_synced or max by (<cluster>) (cronjob_exporter_synced))
        unless on (<cluster>, namespace) (up == 0 and on (<cluster>, job, instance) last_over_time(cronjob_exporter_synced[1d]))
        unless on (<cluster>, namespace) up{job=~".*cronjob-exporter.*"} == 0
      or absent_over_time(cronjob_exporter_synced[1d]) unless on () up{job=~".*cronjob-exporter.*"} == 0
    for: 3m
    severity: critical
    summary: cronjob-exporter is not being scraped
    description: >-
      There is no target for it, so a failing CronJob would go unnoticed.
      Run: kubectl get pods -A -l app.kubernetes.io/name=cronjob-exporter

  # The range bridges failed scrapes and restarts, which would keep this and CronJobExporterDown pending by turns.
  - name: CronJobExporterBlind
    expr: |
      max by (<cluster>, namespace, job, shard) (
        last_over_time(cronjob_exporter_synced[2m]) * on (<cluster>, job, instance) group_left (shard)
          group by (<cluster>, job, instance, shard) (last_over_time(cronjob_exporter_shards[2m]))
        or last_over_time(cronjob_exporter_synced[2m]) unless on (<cluster>, job, instance) last_over_time(cronjob_exporter_shards[2m])
      ) == 0
      unless on (<cluster>, job) cronjob_exporter_namespace_synced == 1
    for: 3m
    severity: critical
    summary: cronjob-exporter is out of date
    description: >-
      No replica can confirm its view with the API server, so the verdicts are frozen. Its log says why.

  # Also where its exporter is down while another install, scraped under the same job, is up.
  - name: CronJobExporterNamespaceBlind
    expr: |
      label_replace(max by (<cluster>, job, namespace, exported_namespace) (
        cronjob_exporter_namespace_synced
        or 0 * last_over_time(cronjob_exporter_namespace_synced[1d]) and on (<cluster>, job, instance) up == 0
      ) == 0, "namespace", "$1", "exported_namespace", "(.+)")
      and on (<cluster>, job) cronjob_exporter_namespace_synced == 1
    for: 3m
    severity: critical
    summary: cronjob-exporter is out of date in namespace {{ $labels.namespace }}
    description: >-
      A failing CronJob there would go unnoticed. Other namespaces are up to date, so check its Role,
      and that the exporter that watches it is up. Its log says why.

  - name: CronJobExporterShardMissing
    expr: |
      max by (<cluster>, namespace, job) (cronjob_exporter_shards)
      - count by (<cluster>, namespace, job) (count by (<cluster>, namespace, job, shard) (cronjob_exporter_shards)) > 0
    for: 3m
    severity: critical
    summary: cronjob-exporter lacks {{ $value }} of its shards
    description: >-
      A failing CronJob in their namespaces would go unnoticed.
      Run: kubectl get pods -A -l app.kubernetes.io/name=cronjob-exporter

  - name: CronJobExporterDegraded
    expr: |
      max by (<cluster>, namespace, job, reason) (cronjob_exporter_degraded) == 1
    for: 10m
    severity: warning
    summary: "cronjob-exporter is degraded: {{ $labels.reason }}"
    description: It is up to date, but lacks something that its verdicts or settings need. Its log says why.

  - name: CronJobExporterCheckpointFailing
    expr: |
      max by (<cluster>, namespace, job) (cronjob_exporter_checkpoint_failing) == 1
    for: 10m
    severity: warning
    summary: cronjob-exporter cannot save its checkpoint
    description: >-
      Verdicts are right for now, but a restart would forget failures whose Jobs are gone. Its log says why.

  # Matches no series unless the scrape renames the label.
  - name: CronJobExporterNamespaceRenamed
    expr: |
      count by (<cluster>, namespace, job) (cronjob_healthy{exported_namespace!=""})
    for: 3m
    severity: info
    summary: The scrape of cronjob-exporter renames namespace to exported_namespace
    description: >-
      Alerts allow for that, but dashboards and your own queries see the exporter's namespace in place of the CronJob's.
      Set honor_labels: true in the scrape configuration, or honorLabels: true in the ServiceMonitor or PodMonitor.
