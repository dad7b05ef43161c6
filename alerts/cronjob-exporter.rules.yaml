# Rendered from the chart by "make manifests". docs/alerts.md says how the rules work, and docs/runbook.md what to do.
# The exporter decides, and serves cronjob_alert as 1 or 0. A rule that reads it fires if a replica says 1 or,
# while no replica says anything, if all last said 1 within the hour. The rest only tidies the labels.
groups:
  # Often, so that a failure arrives within a minute.
  - name: cronjob-problems
    interval: 10s
    rules:

      - alert: CronJobFailing
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="failing", severity!="critical"} == 1
            or last_over_time(cronjob_alert{problem="failing", severity!="critical"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="failing", severity!="critical"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} failed: {{ or $labels.cause $labels.reason }}{{ with $labels.exit_code }} (exit code {{ . }}){{ end }}"
          description: >-
            A scheduled run failed, and none has succeeded since.
            Reason: {{ $labels.reason }}.{{ with $labels.last_success }} Last success: {{ . }}.{{ end }}
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobFailingCritical
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="failing", severity="critical"} == 1
            or last_over_time(cronjob_alert{problem="failing", severity="critical"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="failing", severity="critical"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} failed: {{ or $labels.cause $labels.reason }}{{ with $labels.exit_code }} (exit code {{ . }}){{ end }}"
          description: >-
            A scheduled run failed, and none has succeeded since.
            Reason: {{ $labels.reason }}.{{ with $labels.last_success }} Last success: {{ . }}.{{ end }}
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobMissedRuns
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="missed", severity!="critical"} == 1
            or last_over_time(cronjob_alert{problem="missed", severity!="critical"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="missed", severity!="critical"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} is missing its runs: {{ or $labels.cause $labels.reason }}{{ with $labels.exit_code }} (exit code {{ . }}){{ end }}"
          description: >-
            No Job was started for a slot that was due.
            Reason: {{ $labels.reason }}.{{ with $labels.last_success }} Last success: {{ . }}.{{ end }}
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobMissedRunsCritical
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="missed", severity="critical"} == 1
            or last_over_time(cronjob_alert{problem="missed", severity="critical"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="missed", severity="critical"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} is missing its runs: {{ or $labels.cause $labels.reason }}{{ with $labels.exit_code }} (exit code {{ . }}){{ end }}"
          description: >-
            No Job was started for a slot that was due.
            Reason: {{ $labels.reason }}.{{ with $labels.last_success }} Last success: {{ . }}.{{ end }}
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobStuck
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="stuck", severity!="critical"} == 1
            or last_over_time(cronjob_alert{problem="stuck", severity!="critical"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="stuck", severity!="critical"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has a stuck run: {{ or $labels.cause $labels.reason }}{{ with $labels.exit_code }} (exit code {{ . }}){{ end }}"
          description: >-
            A run has been unable to start, or to end, for longer than its start timeout.
            Reason: {{ $labels.reason }}.{{ with $labels.last_success }} Last success: {{ . }}.{{ end }}
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobStuckCritical
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="stuck", severity="critical"} == 1
            or last_over_time(cronjob_alert{problem="stuck", severity="critical"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="stuck", severity="critical"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has a stuck run: {{ or $labels.cause $labels.reason }}{{ with $labels.exit_code }} (exit code {{ . }}){{ end }}"
          description: >-
            A run has been unable to start, or to end, for longer than its start timeout.
            Reason: {{ $labels.reason }}.{{ with $labels.last_success }} Last success: {{ . }}.{{ end }}
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobOverrunning
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="overrunning", severity!="critical"} == 1
            or last_over_time(cronjob_alert{problem="overrunning", severity!="critical"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="overrunning", severity!="critical"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has a run that takes too long: {{ or $labels.cause $labels.reason }}{{ with $labels.exit_code }} (exit code {{ . }}){{ end }}"
          description: >-
            A run has been active for longer than its run limit.
            Reason: {{ $labels.reason }}.{{ with $labels.last_success }} Last success: {{ . }}.{{ end }}
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobOverrunningCritical
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="overrunning", severity="critical"} == 1
            or last_over_time(cronjob_alert{problem="overrunning", severity="critical"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="overrunning", severity="critical"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has a run that takes too long: {{ or $labels.cause $labels.reason }}{{ with $labels.exit_code }} (exit code {{ . }}){{ end }}"
          description: >-
            A run has been active for longer than its run limit.
            Reason: {{ $labels.reason }}.{{ with $labels.last_success }} Last success: {{ . }}.{{ end }}
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobOverdue
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="overdue", severity!="critical"} == 1
            or last_over_time(cronjob_alert{problem="overdue", severity!="critical"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="overdue", severity!="critical"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has not succeeded in time: {{ or $labels.cause $labels.reason }}{{ with $labels.exit_code }} (exit code {{ . }}){{ end }}"
          description: >-
            A success was due, and none was seen.
            Reason: {{ $labels.reason }}.{{ with $labels.last_success }} Last success: {{ . }}.{{ end }}
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobOverdueCritical
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="overdue", severity="critical"} == 1
            or last_over_time(cronjob_alert{problem="overdue", severity="critical"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="overdue", severity="critical"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has not succeeded in time: {{ or $labels.cause $labels.reason }}{{ with $labels.exit_code }} (exit code {{ . }}){{ end }}"
          description: >-
            A success was due, and none was seen.
            Reason: {{ $labels.reason }}.{{ with $labels.last_success }} Last success: {{ . }}.{{ end }}
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobInvalid
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="invalid", severity!="critical"} == 1
            or last_over_time(cronjob_alert{problem="invalid", severity!="critical"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="invalid", severity!="critical"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has an unusable schedule: {{ or $labels.cause $labels.reason }}{{ with $labels.exit_code }} (exit code {{ . }}){{ end }}"
          description: >-
            Its schedule or time zone cannot be evaluated, so nothing runs.
            Reason: {{ $labels.reason }}.{{ with $labels.last_success }} Last success: {{ . }}.{{ end }}
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobInvalidCritical
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="invalid", severity="critical"} == 1
            or last_over_time(cronjob_alert{problem="invalid", severity="critical"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="invalid", severity="critical"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has an unusable schedule: {{ or $labels.cause $labels.reason }}{{ with $labels.exit_code }} (exit code {{ . }}){{ end }}"
          description: >-
            Its schedule or time zone cannot be evaluated, so nothing runs.
            Reason: {{ $labels.reason }}.{{ with $labels.last_success }} Last success: {{ . }}.{{ end }}
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

  - name: cronjob-notices
    interval: 30s
    rules:

      - alert: CronJobFlaky
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="flaky"} == 1
            or last_over_time(cronjob_alert{problem="flaky"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="flaky"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} keeps failing and recovering"
          description: >-
            Half of its last 20 runs failed, in spells too short to alert. This ends under a quarter.
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobUnusuallyFast
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="unusually-fast"} == 1
            or last_over_time(cronjob_alert{problem="unusually-fast"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="unusually-fast"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} succeeded unusually fast"
          description: >-
            Its newest success took under a tenth of the usual time, so it may have done nothing.
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobSuspended
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="suspended"} == 1
            or last_over_time(cronjob_alert{problem="suspended"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="suspended"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has lost every slot to suspensions for 7 days"
          description: >-
            Nothing is owed while it is suspended, so no other alert will fire.
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobCriticalSuspended
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="critical-suspended"} == 1
            or last_over_time(cronjob_alert{problem="critical-suspended"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="critical-suspended"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "Critical CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has been suspended for a day"
          description: >-
            Nothing is owed while it is suspended, so no other alert will fire.
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobCriticalVanished
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="critical-vanished"} == 1
            or last_over_time(cronjob_alert{problem="critical-vanished"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="critical-vanished"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "Critical CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has vanished"
          description: >-
            It was deleted, ignored or left out by a selector. This ends a day after it went.
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} get cronjobs
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobInvalidAnnotation
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="invalid-annotation"} == 1
            or last_over_time(cronjob_alert{problem="invalid-annotation"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="invalid-annotation"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has an unusable annotation: {{ $labels.reason }}"
          description: >-
            It is on the CronJob or its Namespace, and has no effect.
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobPodDisrupted
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="pod-disrupted"} == 1
            or last_over_time(cronjob_alert{problem="pod-disrupted"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="pod-disrupted"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} lost a Pod"
          description: >-
            In the last hour a Pod was evicted, preempted or lost with its node, so its work started again from zero.
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

      - alert: CronJobOrphanedPods
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="orphaned-pods"} == 1
            or last_over_time(cronjob_alert{problem="orphaned-pods"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="orphaned-pods"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} has Pods whose Job is gone"
          description: >-
            They keep running, and keep the autoscaler from removing their nodes.
            {{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:
            kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}
          runbook_url: "{{ or $labels.runbook_url `` }}"

  - name: cronjob-exporter
    interval: 30s
    rules:

      - alert: CronJobControllerStalled
        expr: |
          label_replace(topk without (reason, cause, exit_code, last_success, runbook_url, page_url) (1, min(
            cronjob_alert{problem="controller-stalled"} == 1
            or last_over_time(cronjob_alert{problem="controller-stalled"}[1h])
              unless on (cluster, namespace, exported_namespace, cronjob) cronjob_alert{problem="controller-stalled"}
          ) without (problem, job, instance, pod, service, container, endpoint, node, prometheus, prometheus_replica,
            app_kubernetes_io_instance, app_kubernetes_io_managed_by, app_kubernetes_io_name, app_kubernetes_io_version,
            apps_kubernetes_io_pod_index, controller_revision_hash, helm_sh_chart, pod_template_hash, statefulset_kubernetes_io_pod_name
          ) == 1), "namespace", "$1", "exported_namespace", "(.+)")
        labels: {"cause": "", "exit_code": "", "last_success": "", "namespace": "{{ or $labels.namespace `cronjob-exporter` }}", "page_url": "", "reason": "", "runbook_url": ""}
        annotations:
          summary: "The CronJob controller has stopped starting Jobs"
          description: >-
            CronJobs in several namespaces have missed their slots, and no Job has been started since. Their own alerts wait, unless they are critical. Run: kubectl -n kube-system get lease kube-controller-manager -o yaml

      - alert: CronJobExporterDown
        expr: |
          count by (cluster, namespace, job) (
            up{job=~".*cronjob-exporter.*"} == 0
            or up == 0 and on (cluster, job, instance) last_over_time(cronjob_exporter_synced[1d])
          )
          unless on (cluster, namespace, job) cronjob_exporter_synced
        for: 3m
        labels: {"namespace": "{{ or $labels.namespace `cronjob-exporter` }}", "severity": "critical"}
        annotations:
          summary: "cronjob-exporter does not answer"
          description: >-
            No replica can be scraped, so a failing CronJob would go unnoticed. Run: kubectl get pods -A -l app.kubernetes.io/name=cronjob-exporter

      - alert: CronJobExporterAbsent
        expr: |
          max by (cluster, namespace, job) (last_over_time(cronjob_exporter_synced[1d]))
            unless on (cluster, namespace) (cronjob_exporter_synced or max by (cluster) (cronjob_exporter_synced))
            unless on (cluster, namespace) (up == 0 and on (cluster, job, instance) last_over_time(cronjob_exporter_synced[1d]))
            unless on (cluster, namespace) up{job=~".*cronjob-exporter.*"} == 0
          or absent_over_time(cronjob_exporter_synced[1d]) unless on () up{job=~".*cronjob-exporter.*"} == 0
        for: 3m
        labels: {"namespace": "{{ or $labels.namespace `cronjob-exporter` }}", "severity": "critical"}
        annotations:
          summary: "cronjob-exporter is not being scraped"
          description: >-
            There is no target for it, so a failing CronJob would go unnoticed. Run: kubectl get pods -A -l app.kubernetes.io/name=cronjob-exporter

      - alert: CronJobExporterBlind
        expr: |
          max by (cluster, namespace, job, shard) (
            last_over_time(cronjob_exporter_synced[2m]) * on (cluster, job, instance) group_left (shard)
              group by (cluster, job, instance, shard) (last_over_time(cronjob_exporter_shards[2m]))
            or last_over_time(cronjob_exporter_synced[2m]) unless on (cluster, job, instance) last_over_time(cronjob_exporter_shards[2m])
          ) == 0
          unless on (cluster, job) cronjob_exporter_namespace_synced == 1
        for: 3m
        labels: {"namespace": "{{ or $labels.namespace `cronjob-exporter` }}", "severity": "critical"}
        annotations:
          summary: "cronjob-exporter is out of date"
          description: >-
            No replica can confirm its view with the API server, so the verdicts are frozen. Its log says why.

      - alert: CronJobExporterNamespaceBlind
        expr: |
          label_replace(max by (cluster, job, namespace, exported_namespace) (
            cronjob_exporter_namespace_synced
            or 0 * last_over_time(cronjob_exporter_namespace_synced[1d]) and on (cluster, job, instance) up == 0
          ) == 0, "namespace", "$1", "exported_namespace", "(.+)")
          and on (cluster, job) cronjob_exporter_namespace_synced == 1
        for: 3m
        labels: {"namespace": "{{ or $labels.namespace `cronjob-exporter` }}", "severity": "critical"}
        annotations:
          summary: "cronjob-exporter is out of date in namespace {{ $labels.namespace }}"
          description: >-
            A failing CronJob there would go unnoticed. Other namespaces are up to date, so check its Role, and that the exporter that watches it is up. Its log says why.

      - alert: CronJobExporterShardMissing
        expr: |
          max by (cluster, namespace, job) (cronjob_exporter_shards)
          - count by (cluster, namespace, job) (count by (cluster, namespace, job, shard) (cronjob_exporter_shards)) > 0
        for: 3m
        labels: {"namespace": "{{ or $labels.namespace `cronjob-exporter` }}", "severity": "critical"}
        annotations:
          summary: "cronjob-exporter lacks {{ $value }} of its shards"
          description: >-
            A failing CronJob in their namespaces would go unnoticed. Run: kubectl get pods -A -l app.kubernetes.io/name=cronjob-exporter

      - alert: CronJobExporterDegraded
        expr: |
          max by (cluster, namespace, job, reason) (cronjob_exporter_degraded) == 1
        for: 10m
        labels: {"namespace": "{{ or $labels.namespace `cronjob-exporter` }}", "severity": "warning"}
        annotations:
          summary: "cronjob-exporter is degraded: {{ $labels.reason }}"
          description: >-
            It is up to date, but lacks something that its verdicts or settings need. Its log says why.

      - alert: CronJobExporterCheckpointFailing
        expr: |
          max by (cluster, namespace, job) (cronjob_exporter_checkpoint_failing) == 1
        for: 10m
        labels: {"namespace": "{{ or $labels.namespace `cronjob-exporter` }}", "severity": "warning"}
        annotations:
          summary: "cronjob-exporter cannot save its checkpoint"
          description: >-
            Verdicts are right for now, but a restart would forget failures whose Jobs are gone. Its log says why.

      - alert: CronJobExporterNamespaceRenamed
        expr: |
          count by (cluster, namespace, job) (cronjob_healthy{exported_namespace!=""})
        for: 3m
        labels: {"namespace": "{{ or $labels.namespace `cronjob-exporter` }}", "severity": "info"}
        annotations:
          summary: "The scrape of cronjob-exporter renames namespace to exported_namespace"
          description: >-
            Alerts allow for that, but dashboards and your own queries see the exporter's namespace in place of the CronJob's. Set honor_labels: true in the scrape configuration, or honorLabels: true in the ServiceMonitor or PodMonitor.

