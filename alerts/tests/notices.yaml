# Notices have the severity info, and keep the labels that route them.
rule_files: [../cronjob-exporter.rules.yaml]
evaluation_interval: 30s
tests:
  - name: an unusable annotation
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x10'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x10'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x10'
      - series: 'cronjob_invalid_annotation{job="exporter", instance="a", namespace="shop", cronjob="invoices", annotation="cronjob-exporter/grace"}'
        values: '1x10'
    alert_rule_test:
      - eval_time: 5m
        alertname: CronJobInvalidAnnotation
        exp_alerts:
          - exp_labels: {namespace: shop, cronjob: invoices, severity: info, label_team: billing}
            exp_annotations:
              summary: "CronJob shop/invoices has an unusable annotation."
              description: "The default applies in its place. Annotation: cronjob-exporter/grace. Run: cronjob-exporter explain shop/invoices"
              runbook_url: "docs/runbook.md#cronjobinvalidannotation"

  - name: a disruption is noticed though its counter first appears at 1
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x100'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x100'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x100'
      - series: 'cronjob_pod_disruptions_total{job="exporter", instance="a", namespace="shop", cronjob="invoices", reason="EvictionByEvictionAPI"}'
        values: '_x5 1x74 2x20'
    promql_expr_test:
      - eval_time: 4m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 5m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobPodDisrupted", namespace="shop", cronjob="invoices", severity="info", label_team="billing"}', value: 1}
      - eval_time: 70m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 81m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobPodDisrupted", namespace="shop", cronjob="invoices", severity="info", label_team="billing"}', value: 1}

  - name: orphaned Pods
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x10'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x10'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x10'
      - series: 'cronjob_orphaned_pods{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '2x5 stale'
    promql_expr_test:
      - eval_time: 5m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobOrphanedPods", namespace="shop", cronjob="invoices", severity="info", label_team="billing"}', value: 1}
      - eval_time: 6m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: only a critical CronJob is noticed after a day of suspension
    interval: 4m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x370'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x370'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x370'
      - series: 'cronjob_suspended{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x370'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="minor", severity="warning"}'
        values: '1x370'
      - series: 'cronjob_suspended{job="exporter", instance="a", namespace="shop", cronjob="minor"}'
        values: '1x370'
    promql_expr_test:
      - eval_time: 23h
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 24h10m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobCriticalSuspended", namespace="shop", cronjob="invoices", severity="info", label_team="billing"}', value: 1}

  - name: a critical CronJob that has vanished
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x30'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x5 stale'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x5 stale'
    promql_expr_test:
      - eval_time: 10m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 20m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobCriticalVanished", namespace="shop", cronjob="invoices", severity="info", label_team="billing"}', value: 1}

  - name: nothing has vanished while the exporter is away
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x5 stale'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x5 stale'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x5 stale'
    promql_expr_test:
      # It never fired.
      - eval_time: 30m
        expr: count_over_time(ALERTS{alertstate="firing", cronjob!=""}[30m])
        exp_samples: []
