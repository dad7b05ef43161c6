# Silence must never look like health.
rule_files: [../cronjob-exporter.rules.yaml]
evaluation_interval: 30s
tests:
  - name: never scraped
    interval: 1m
    input_series: []
    promql_expr_test:
      - eval_time: 4m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterAbsent", severity="critical"}', value: 1}

  - name: gone from one cluster of two
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{cluster="east", job="exporter", instance="a"}'
        values: '1x20'
      - series: 'cronjob_exporter_synced{cluster="west", job="exporter", instance="a"}'
        values: '1x5 stale'
    promql_expr_test:
      - eval_time: 7m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 10m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterAbsent", cluster="west", job="exporter", severity="critical"}', value: 1}

  - name: down
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x5 stale'
      - series: 'up{job="exporter", instance="a"}'
        values: '1x5 0x14'
    promql_expr_test:
      - eval_time: 7m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 10m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterDown", job="exporter", severity="critical"}', value: 1}

  - name: one replica of two that is down or blind is no page
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x5 stale'
      - series: 'up{job="exporter", instance="a"}'
        values: '1x5 0x14'
      - series: 'cronjob_exporter_synced{job="exporter", instance="b"}'
        values: '1x20'
      - series: 'cronjob_exporter_synced{job="exporter", instance="c"}'
        values: '0x20'
    promql_expr_test:
      - eval_time: 15m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: out of sight
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x5 0x14'
    promql_expr_test:
      - eval_time: 7m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 10m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterBlind", job="exporter", severity="critical"}', value: 1}

  - name: out of sight and down by turns
    interval: 30s
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '0 stale _x2 0 stale _x2 0 stale _x2 0 stale _x2'
      - series: 'up{job="exporter", instance="a"}'
        values: '1 0x2 1 0x2 1 0x2 1 0x2'
    promql_expr_test:
      - eval_time: 7m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterBlind", job="exporter", severity="critical"}', value: 1}

  - name: one of two installs that share a job is down
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="pods", instance="a"}'
        values: '1x5 stale'
      - series: 'cronjob_exporter_namespace_synced{job="pods", instance="a", namespace="shop"}'
        values: '1x5 stale'
      - series: 'up{job="pods", instance="a"}'
        values: '1x5 0x14'
      - series: 'cronjob_exporter_synced{job="pods", instance="b"}'
        values: '1x20'
      - series: 'cronjob_exporter_namespace_synced{job="pods", instance="b", namespace="data"}'
        values: '1x20'
    promql_expr_test:
      - eval_time: 10m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterNamespaceBlind", job="pods", namespace="shop", severity="critical"}', value: 1}

  - name: one shard is missing and one is blind
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x20'
      - series: 'cronjob_exporter_shards{job="exporter", instance="a", shard="0"}'
        values: '3x20'
      - series: 'cronjob_exporter_synced{job="exporter", instance="b"}'
        values: '0x20'
      - series: 'cronjob_exporter_shards{job="exporter", instance="b", shard="2"}'
        values: '3x20'
    promql_expr_test:
      - eval_time: 5m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterShardMissing", job="exporter", severity="critical"}', value: 1}
          - {labels: '{alertname="CronJobExporterBlind", job="exporter", severity="critical", shard="2"}', value: 1}

  - name: the checkpoint cannot be saved
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x20'
      - series: 'cronjob_exporter_checkpoint_failing{job="exporter", instance="a"}'
        values: '1x20'
    promql_expr_test:
      - eval_time: 11m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterCheckpointFailing", job="exporter", severity="warning"}', value: 1}

  - name: a scrape that renames the namespace
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x20'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="monitoring", exported_namespace="shop", cronjob="invoices"}'
        values: '1x20'
    alert_rule_test:
      - eval_time: 5m
        alertname: CronJobExporterNamespaceRenamed
        exp_alerts:
          - exp_labels: {job: exporter, severity: warning}
            exp_annotations:
              summary: "The scrape of cronjob-exporter renames namespace to exported_namespace."
              description: "Alerts then name the exporter's namespace in place of the CronJob's. Set honor_labels: true in the scrape configuration, or honorLabels: true in the ServiceMonitor or PodMonitor."
              runbook_url: "docs/runbook.md#cronjobexporternamespacerenamed"
