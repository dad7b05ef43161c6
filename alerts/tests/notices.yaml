# Notices have the severity that the exporter gives them.
rule_files: [../cronjob-exporter.rules.yaml]
evaluation_interval: 30s
tests:
  - name: each notice has its own alert
    interval: 30s
    input_series:
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="flaky", severity="warning"}'
        values: '1x3'
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="unusually-fast", severity="info"}'
        values: '1x3'
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="suspended", severity="info"}'
        values: '1x3'
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="critical-suspended", severity="warning"}'
        values: '1x3'
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="critical-vanished", severity="info"}'
        values: '1x3'
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="invalid-annotation", severity="info"}'
        values: '1x3'
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="pod-disrupted", severity="info"}'
        values: '1x3'
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="orphaned-pods", severity="info"}'
        values: '1x3'
    promql_expr_test:
      - eval_time: 1m
        expr: &firing max without (alertstate) (ALERTS{alertstate="firing", alertname!~"CronJobExporter.*"})
        exp_samples:
          - {labels: '{alertname="CronJobFlaky", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
          - {labels: '{alertname="CronJobUnusuallyFast", namespace="shop", cronjob="invoices", severity="info"}', value: 1}
          - {labels: '{alertname="CronJobSuspended", namespace="shop", cronjob="invoices", severity="info"}', value: 1}
          - {labels: '{alertname="CronJobCriticalSuspended", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
          - {labels: '{alertname="CronJobCriticalVanished", namespace="shop", cronjob="invoices", severity="info"}', value: 1}
          - {labels: '{alertname="CronJobInvalidAnnotation", namespace="shop", cronjob="invoices", severity="info"}', value: 1}
          - {labels: '{alertname="CronJobPodDisrupted", namespace="shop", cronjob="invoices", severity="info"}', value: 1}
          - {labels: '{alertname="CronJobOrphanedPods", namespace="shop", cronjob="invoices", severity="info"}', value: 1}

  - name: an unusable annotation is named
    interval: 30s
    input_series:
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="invalid-annotation", severity="info", reason="cronjob-exporter/grace"}'
        values: '1x3'
    alert_rule_test:
      - eval_time: 1m
        alertname: CronJobInvalidAnnotation
        exp_alerts:
          - exp_labels: {namespace: shop, cronjob: invoices, severity: info}
            exp_annotations:
              summary: "CronJob shop/invoices has an unusable annotation: cronjob-exporter/grace"
              description: >-
                It is on the CronJob or its Namespace, and has no effect. Run: kubectl -n shop describe cronjob invoices
              runbook_url: ""

  - name: a stalled controller is one alert from all shards, in the exporter's namespace
    interval: 30s
    input_series:
      - series: 'cronjob_alert{namespace="monitoring", pod="a", problem="controller-stalled", severity="critical"}'
        values: '1x3'
      - series: 'cronjob_alert{namespace="monitoring", pod="b", problem="controller-stalled", severity="critical"}'
        values: '1x3'
      - series: 'cronjob_alert{namespace="monitoring", pod="c", problem="controller-stalled", severity="critical"}'
        values: '0x3'
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobControllerStalled", namespace="monitoring", severity="critical"}', value: 1}
