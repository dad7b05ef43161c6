# Alerts for cronjob-exporter. docs/alerts.md says how they work, and docs/runbook.md what to do.
groups:
  # The order matters: each rule reads the ones above it.
  - name: cronjob-exporter
    interval: 30s
    rules:
      # Each replica's sight, with its shard if it has one.
      - record: cronjob_exporter:replica:synced
        expr: |
          max by (cluster, job, instance, shard) (
            cronjob_exporter_synced * on (cluster, job, instance) group_left (shard) (cronjob_exporter_shards > bool 0)
            or on (cluster, job, instance) cronjob_exporter_synced
          )

      # When a replica with sight last reported each problem, or each state that a notice is about.
      # While no replica has sight the value is kept, for up to a day. So a restart does not resolve an alert, and
      # since the value stands still, it does not age a blip into one either.
      - record: cronjob:problem:last_seen
        expr: |
          max by (cluster, job, shard, namespace, cronjob, problem) (
            (
              timestamp(cronjob_problem)
              or label_replace(timestamp(cronjob_invalid_annotation), "problem", "annotation", "", "")
              or label_replace(timestamp(cronjob_orphaned_pods), "problem", "orphans", "", "")
              or label_replace(timestamp(cronjob_info{severity="critical"}), "problem", "critical", "", "")
              or label_replace(
                timestamp(cronjob_info{severity="critical"})
                  and on (cluster, job, instance, namespace, cronjob) cronjob_suspended == 1,
                "problem", "suspended", "", "")
              or label_replace(
                timestamp(cronjob_pod_disruptions_total) and (
                  increase(cronjob_pod_disruptions_total[1h]) > 0
                  # The counter first appears at 1, which increase() cannot see.
                  or cronjob_pod_disruptions_total unless last_over_time(cronjob_pod_disruptions_total[10m] offset 1h)
                ),
                "problem", "disrupted", "", "")
            )
            * on (cluster, job, instance) group_left (shard) (cronjob_exporter:replica:synced >= bool 0)
            unless on (cluster, job, instance, namespace) cronjob_exporter_namespace_synced == 0
            unless on (cluster, job, instance) (
              cronjob_exporter_synced == 0 unless on (cluster, job, instance) cronjob_exporter_namespace_synced
            )
          )
          or on (cluster, namespace, cronjob, problem) (
            cronjob:problem:last_seen > time() - 86400
            unless on (cluster, job, shard) (
              cronjob_exporter:replica:synced and on (cluster, job, instance) cronjob_exporter_synced == 1
            )
            unless on (cluster, job, namespace) (
              cronjob_exporter_namespace_synced == 1 and on (cluster, job, instance) cronjob_exporter:replica:synced
            )
            unless on (cluster, namespace, cronjob) (
              cronjob_healthy and on (cluster, job, instance) cronjob_exporter:replica:synced == 1
                and on (cluster, job, instance) cronjob_exporter_synced == 1
            )
          )

      - record: cronjob:problem:first_seen
        expr: |
          cronjob:problem:first_seen and on (cluster, namespace, cronjob, problem) cronjob:problem:last_seen
          or min by (cluster, namespace, cronjob, problem) (cronjob:problem:last_seen)

      - record: cronjob:problem:age_seconds
        expr: |
          max by (cluster, namespace, cronjob, problem) (cronjob:problem:last_seen) - cronjob:problem:first_seen

      # An alert's labels: those of cronjob_info, less those that describe the exporter's Pod. While a problem lasts
      # they change only with the severity, so a target label that the list lacks still gives one steady alert.
      - record: cronjob:alert:labels
        expr: |
          cronjob:alert:labels
            and on (cluster, namespace, cronjob)
              cronjob:problem:last_seen{problem=~"missed|failing|stuck|overrunning|overdue|invalid"}
            and on (cluster, namespace, cronjob, severity) cronjob_info
          or on (cluster, namespace, cronjob) topk by (cluster, namespace, cronjob) (1,
            max without (
              schedule, time_zone, concurrency_policy, runbook_url,
              job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
              app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name,
              app_kubernetes_io_version, apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart,
              pod_template_hash, statefulset_kubernetes_io_pod_name
            ) (cronjob_info and on (cluster, namespace, cronjob) cronjob:problem:last_seen)
          )
          or on (cluster, namespace, cronjob) (
            cronjob:alert:labels and on (cluster, namespace, cronjob) cronjob:problem:last_seen
          )

      # What an alert's text needs, which may change without the alert firing anew. The value is the last success, or 0.
      - record: cronjob:problem:detail
        expr: |
          topk by (cluster, namespace, cronjob, problem) (1,
            max by (cluster, namespace, cronjob, problem, reason, annotation, runbook_url) (
              (cronjob_problem or label_replace(cronjob_invalid_annotation, "problem", "annotation", "", ""))
              * on (cluster, job, instance, namespace, cronjob) group_left (runbook_url) cronjob_info
              * on (cluster, job, instance, namespace, cronjob) group_left () (
                cronjob_last_success_timestamp_seconds or 0 * cronjob_healthy
              )
            )
          )
          or on (cluster, namespace, cronjob, problem) (
            cronjob:problem:detail and on (cluster, namespace, cronjob, problem) cronjob:problem:last_seen
          )

      # 170 s is a blip of 2 minutes, and the 45 s that a replica may take to notice that it is blind.
      - alert: CronJobMissedRuns
        expr: |
          cronjob:alert:labels
          and on (cluster, namespace, cronjob) cronjob:problem:age_seconds{problem="missed"} >= 170
        annotations:
          summary: CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} is missing its runs.
          description: >-
            No Job was started for a slot that was due.
            {{- with printf `cronjob:problem:detail{cluster=%q,namespace=%q,cronjob=%q,problem="missed"}`
            $labels.cluster $labels.namespace $labels.cronjob | query }} Reason: {{ first . | label "reason" }}.
            Last success: {{ with first . | value }}{{ humanizeTimestamp . }}{{ else }}none known{{ end }}.{{ end }}
            Run: cronjob-exporter explain {{ $labels.namespace }}/{{ $labels.cronjob }}
          runbook_url: >-
            {{ $url := "" }}
            {{- with printf `cronjob:problem:detail{cluster=%q,namespace=%q,cronjob=%q,problem="missed"}`
            $labels.cluster $labels.namespace $labels.cronjob | query }}
            {{- $url = first . | label "runbook_url" }}{{ end }}
            {{- or $url "docs/runbook.md#cronjobmissedruns" }}

      - alert: CronJobFailing
        expr: |
          cronjob:alert:labels
          and on (cluster, namespace, cronjob) cronjob:problem:age_seconds{problem="failing"} >= 170
        annotations:
          summary: CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} is failing.
          description: >-
            A scheduled run failed, and none has succeeded since.
            {{- with printf `cronjob:problem:detail{cluster=%q,namespace=%q,cronjob=%q,problem="failing"}`
            $labels.cluster $labels.namespace $labels.cronjob | query }} Reason: {{ first . | label "reason" }}.
            Last success: {{ with first . | value }}{{ humanizeTimestamp . }}{{ else }}none known{{ end }}.{{ end }}
            Run: cronjob-exporter explain {{ $labels.namespace }}/{{ $labels.cronjob }}
          runbook_url: >-
            {{ $url := "" }}
            {{- with printf `cronjob:problem:detail{cluster=%q,namespace=%q,cronjob=%q,problem="failing"}`
            $labels.cluster $labels.namespace $labels.cronjob | query }}
            {{- $url = first . | label "runbook_url" }}{{ end }}
            {{- or $url "docs/runbook.md#cronjobfailing" }}

      - alert: CronJobStuck
        expr: |
          cronjob:alert:labels
          and on (cluster, namespace, cronjob) cronjob:problem:age_seconds{problem="stuck"} >= 170
        annotations:
          summary: CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has a run that cannot start.
          description: >-
            A run has been unable to start for longer than its start timeout.
            {{- with printf `cronjob:problem:detail{cluster=%q,namespace=%q,cronjob=%q,problem="stuck"}`
            $labels.cluster $labels.namespace $labels.cronjob | query }} Reason: {{ first . | label "reason" }}.
            Last success: {{ with first . | value }}{{ humanizeTimestamp . }}{{ else }}none known{{ end }}.{{ end }}
            Run: cronjob-exporter explain {{ $labels.namespace }}/{{ $labels.cronjob }}
          runbook_url: >-
            {{ $url := "" }}
            {{- with printf `cronjob:problem:detail{cluster=%q,namespace=%q,cronjob=%q,problem="stuck"}`
            $labels.cluster $labels.namespace $labels.cronjob | query }}
            {{- $url = first . | label "runbook_url" }}{{ end }}
            {{- or $url "docs/runbook.md#cronjobstuck" }}

      - alert: CronJobOverrunning
        expr: |
          cronjob:alert:labels
          and on (cluster, namespace, cronjob) cronjob:problem:age_seconds{problem="overrunning"} >= 170
        annotations:
          summary: CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has a run that takes too long.
          description: >-
            A run has been active for longer than its run limit.
            {{- with printf `cronjob:problem:detail{cluster=%q,namespace=%q,cronjob=%q,problem="overrunning"}`
            $labels.cluster $labels.namespace $labels.cronjob | query }} Reason: {{ first . | label "reason" }}.
            Last success: {{ with first . | value }}{{ humanizeTimestamp . }}{{ else }}none known{{ end }}.{{ end }}
            Run: cronjob-exporter explain {{ $labels.namespace }}/{{ $labels.cronjob }}
          runbook_url: >-
            {{ $url := "" }}
            {{- with printf `cronjob:problem:detail{cluster=%q,namespace=%q,cronjob=%q,problem="overrunning"}`
            $labels.cluster $labels.namespace $labels.cronjob | query }}
            {{- $url = first . | label "runbook_url" }}{{ end }}
            {{- or $url "docs/runbook.md#cronjoboverrunning" }}

      - alert: CronJobOverdue
        expr: |
          cronjob:alert:labels
          and on (cluster, namespace, cronjob) cronjob:problem:age_seconds{problem="overdue"} >= 170
        annotations:
          summary: CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has not succeeded in time.
          description: >-
            A success was due, and none was seen.
            {{- with printf `cronjob:problem:detail{cluster=%q,namespace=%q,cronjob=%q,problem="overdue"}`
            $labels.cluster $labels.namespace $labels.cronjob | query }} Reason: {{ first . | label "reason" }}.
            Last success: {{ with first . | value }}{{ humanizeTimestamp . }}{{ else }}none known{{ end }}.{{ end }}
            Run: cronjob-exporter explain {{ $labels.namespace }}/{{ $labels.cronjob }}
          runbook_url: >-
            {{ $url := "" }}
            {{- with printf `cronjob:problem:detail{cluster=%q,namespace=%q,cronjob=%q,problem="overdue"}`
            $labels.cluster $labels.namespace $labels.cronjob | query }}
            {{- $url = first . | label "runbook_url" }}{{ end }}
            {{- or $url "docs/runbook.md#cronjoboverdue" }}

      - alert: CronJobInvalid
        expr: |
          cronjob:alert:labels
          and on (cluster, namespace, cronjob) cronjob:problem:age_seconds{problem="invalid"} >= 170
        annotations:
          summary: CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has an unusable schedule.
          description: >-
            Its schedule or time zone cannot be evaluated, so nothing runs.
            {{- with printf `cronjob:problem:detail{cluster=%q,namespace=%q,cronjob=%q,problem="invalid"}`
            $labels.cluster $labels.namespace $labels.cronjob | query }} Reason: {{ first . | label "reason" }}.
            Last success: {{ with first . | value }}{{ humanizeTimestamp . }}{{ else }}none known{{ end }}.{{ end }}
            Run: cronjob-exporter explain {{ $labels.namespace }}/{{ $labels.cronjob }}
          runbook_url: >-
            {{ $url := "" }}
            {{- with printf `cronjob:problem:detail{cluster=%q,namespace=%q,cronjob=%q,problem="invalid"}`
            $labels.cluster $labels.namespace $labels.cronjob | query }}
            {{- $url = first . | label "runbook_url" }}{{ end }}
            {{- or $url "docs/runbook.md#cronjobinvalid" }}

      - alert: CronJobInvalidAnnotation
        expr: |
          cronjob:alert:labels
          and on (cluster, namespace, cronjob) cronjob:problem:age_seconds{problem="annotation"} >= 170
        labels:
          severity: info
        annotations:
          summary: CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has an unusable annotation.
          description: >-
            The default applies in its place.
            {{- with printf `cronjob:problem:detail{cluster=%q,namespace=%q,cronjob=%q,problem="annotation"}`
            $labels.cluster $labels.namespace $labels.cronjob | query }} Annotation: {{ first . | label "annotation" }}.{{ end }}
            Run: cronjob-exporter explain {{ $labels.namespace }}/{{ $labels.cronjob }}
          runbook_url: >-
            {{ $url := "" }}
            {{- with printf `last_over_time(cronjob_info{cluster=%q,namespace=%q,cronjob=%q}[1d])`
            $labels.cluster $labels.namespace $labels.cronjob | query }}
            {{- $url = first . | label "runbook_url" }}{{ end }}
            {{- or $url "docs/runbook.md#cronjobinvalidannotation" }}

      - alert: CronJobPodDisrupted
        expr: |
          cronjob:alert:labels
          and on (cluster, namespace, cronjob) cronjob:problem:age_seconds{problem="disrupted"}
        labels:
          severity: info
        annotations:
          summary: CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} lost a Pod.
          description: >-
            In the last hour a Pod was evicted, preempted or lost with its node, so its work started again from zero.
            Run: cronjob-exporter explain {{ $labels.namespace }}/{{ $labels.cronjob }}
          runbook_url: >-
            {{ $url := "" }}
            {{- with printf `last_over_time(cronjob_info{cluster=%q,namespace=%q,cronjob=%q}[1d])`
            $labels.cluster $labels.namespace $labels.cronjob | query }}
            {{- $url = first . | label "runbook_url" }}{{ end }}
            {{- or $url "docs/runbook.md#cronjobpoddisrupted" }}

      - alert: CronJobOrphanedPods
        expr: |
          cronjob:alert:labels
          and on (cluster, namespace, cronjob) cronjob:problem:age_seconds{problem="orphans"} >= 170
        labels:
          severity: info
        annotations:
          summary: CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has Pods whose Job is gone.
          description: >-
            They keep running, and keep the autoscaler from removing their nodes.
            Run: cronjob-exporter explain {{ $labels.namespace }}/{{ $labels.cronjob }}
          runbook_url: >-
            {{ $url := "" }}
            {{- with printf `last_over_time(cronjob_info{cluster=%q,namespace=%q,cronjob=%q}[1d])`
            $labels.cluster $labels.namespace $labels.cronjob | query }}
            {{- $url = first . | label "runbook_url" }}{{ end }}
            {{- or $url "docs/runbook.md#cronjoborphanedpods" }}

      - alert: CronJobCriticalSuspended
        expr: |
          cronjob:alert:labels
          and on (cluster, namespace, cronjob) cronjob:problem:age_seconds{problem="suspended"} >= 86400
        labels:
          severity: info
        annotations:
          summary: Critical CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has been suspended for a day.
          description: >-
            Nothing is owed while it is suspended, so no other alert will fire.
            Run: cronjob-exporter explain {{ $labels.namespace }}/{{ $labels.cronjob }}
          runbook_url: >-
            {{ $url := "" }}
            {{- with printf `last_over_time(cronjob_info{cluster=%q,namespace=%q,cronjob=%q}[1d])`
            $labels.cluster $labels.namespace $labels.cronjob | query }}
            {{- $url = first . | label "runbook_url" }}{{ end }}
            {{- or $url "docs/runbook.md#cronjobcriticalsuspended" }}

      - alert: CronJobCriticalVanished
        expr: |
          topk by (cluster, namespace, cronjob) (1, last_over_time(cronjob:alert:labels{severity="critical"}[1d]))
          unless on (cluster, namespace, cronjob) (cronjob:alert:labels or cronjob_info)
        for: 10m
        labels:
          severity: info
        annotations:
          summary: Critical CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has vanished.
          description: >-
            It was deleted, ignored or left out by a selector. This notice ends a day after it went.
            Run: kubectl -n {{ $labels.namespace }} get cronjob {{ $labels.cronjob }}
          runbook_url: >-
            {{ $url := "" }}
            {{- with printf `last_over_time(cronjob_info{cluster=%q,namespace=%q,cronjob=%q}[1d])`
            $labels.cluster $labels.namespace $labels.cronjob | query }}
            {{- $url = first . | label "runbook_url" }}{{ end }}
            {{- or $url "docs/runbook.md#cronjobcriticalvanished" }}

      # Targets that are, or were in the last day, an exporter, while none of them answers.
      - record: cronjob_exporter:down
        expr: |
          count by (cluster, job) (
            up{job=~".*cronjob-exporter.*"} == 0
            or up == 0 and on (cluster, job, instance) last_over_time(cronjob_exporter_synced[1d])
          )
          unless on (cluster, job) cronjob_exporter_synced

      - alert: CronJobExporterDown
        expr: |
          cronjob_exporter:down
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: cronjob-exporter does not answer.
          description: >-
            No replica can be scraped, so a failing CronJob would go unnoticed.
            Run: kubectl get pods -A -l app.kubernetes.io/name=cronjob-exporter
          runbook_url: docs/runbook.md#cronjobexporterdown

      - alert: CronJobExporterAbsent
        expr: |
          max by (cluster, job) (last_over_time(cronjob_exporter_synced[1d]))
            unless on (cluster, job) (cronjob_exporter_synced or cronjob_exporter:down)
          or absent_over_time(cronjob_exporter_synced[1d]) unless on () cronjob_exporter:down
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: cronjob-exporter is not being scraped.
          description: >-
            Prometheus has no target for it, so a failing CronJob would go unnoticed.
            Run: kubectl get pods -A -l app.kubernetes.io/name=cronjob-exporter
          runbook_url: docs/runbook.md#cronjobexporterabsent

      # The range bridges failed scrapes and restarts, which would keep this and CronJobExporterDown pending by turns.
      - alert: CronJobExporterBlind
        expr: |
          max by (cluster, job, shard) (last_over_time(cronjob_exporter:replica:synced[2m])) == 0
          unless on (cluster, job) cronjob_exporter_namespace_synced == 1
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: cronjob-exporter has lost sight of the cluster.
          description: >-
            No replica can confirm its view with the API server, so the verdicts are frozen.
            Its log says why.
          runbook_url: docs/runbook.md#cronjobexporterblind

      # Also where its exporter is down while another install, scraped under the same job, is up.
      - alert: CronJobExporterNamespaceBlind
        expr: |
          max by (cluster, job, namespace) (
            cronjob_exporter_namespace_synced
            or 0 * last_over_time(cronjob_exporter_namespace_synced[1d]) and on (cluster, job, instance) up == 0
          ) == 0
          and on (cluster, job) cronjob_exporter_namespace_synced == 1
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: cronjob-exporter cannot see namespace {{ $labels.namespace }}.
          description: >-
            A failing CronJob there would go unnoticed. Other namespaces are in sight, so check its Role,
            and that the exporter that watches it is up. Its log says why.
          runbook_url: docs/runbook.md#cronjobexporternamespaceblind

      - alert: CronJobExporterShardMissing
        expr: |
          max by (cluster, job) (cronjob_exporter_shards)
          - count by (cluster, job) (count by (cluster, job, shard) (cronjob_exporter_shards)) > 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: cronjob-exporter lacks {{ $value }} of its shards.
          description: >-
            A failing CronJob in their namespaces would go unnoticed.
            Run: kubectl get pods -A -l app.kubernetes.io/name=cronjob-exporter
          runbook_url: docs/runbook.md#cronjobexportershardmissing

      - alert: CronJobExporterCheckpointFailing
        expr: |
          max by (cluster, job) (cronjob_exporter_checkpoint_failing) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: cronjob-exporter cannot save its checkpoint.
          description: >-
            Verdicts are right for now, but a restart would forget failures whose Jobs are gone.
            Its log says why.
          runbook_url: docs/runbook.md#cronjobexportercheckpointfailing

      - alert: CronJobExporterNamespaceRenamed
        expr: |
          count by (cluster, job) (cronjob_healthy{exported_namespace!=""})
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: The scrape of cronjob-exporter renames namespace to exported_namespace.
          description: >-
            Alerts then name the exporter's namespace in place of the CronJob's.
            Set honor_labels: true in the scrape configuration, or honorLabels: true in the ServiceMonitor or PodMonitor.
          runbook_url: docs/runbook.md#cronjobexporternamespacerenamed
