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
          - {labels: '{alertname="CronJobExporterAbsent", namespace="cronjob-exporter", severity="critical"}', value: 1}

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
          - {labels: '{alertname="CronJobExporterAbsent", namespace="cronjob-exporter", cluster="west", job="exporter", severity="critical"}', value: 1}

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
          - {labels: '{alertname="CronJobExporterDown", namespace="cronjob-exporter", job="exporter", severity="critical"}', value: 1}

  - name: one replica of two that is down or out of date is no page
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

  - name: out of date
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
          - {labels: '{alertname="CronJobExporterBlind", namespace="cronjob-exporter", job="exporter", severity="critical"}', value: 1}

  - name: out of date and down by turns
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
          - {labels: '{alertname="CronJobExporterBlind", namespace="cronjob-exporter", job="exporter", severity="critical"}', value: 1}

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

  - name: one shard is missing and one is out of date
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
          - {labels: '{alertname="CronJobExporterShardMissing", namespace="cronjob-exporter", job="exporter", severity="critical"}', value: 1}
          - {labels: '{alertname="CronJobExporterBlind", namespace="cronjob-exporter", job="exporter", severity="critical", shard="2"}', value: 1}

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
          - {labels: '{alertname="CronJobExporterCheckpointFailing", namespace="cronjob-exporter", job="exporter", severity="warning"}', value: 1}

  - name: a scrape that renames the namespace
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x20'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="monitoring", exported_namespace="shop", cronjob="invoices"}'
        values: '1x20'
    promql_expr_test:
      - eval_time: 5m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterNamespaceRenamed", job="exporter", namespace="monitoring", severity="info"}', value: 1}

  - name: a renamed job raises nothing, nor does a scrape that gains a namespace label
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="oldest", instance="a"}'
        values: '1x5 stale'
      - series: 'cronjob_exporter_synced{job="old", instance="a", namespace="monitoring"}'
        values: '_x6 1x5 stale'
      - series: 'cronjob_exporter_synced{job="new", instance="a", namespace="monitoring"}'
        values: '_x12 1x20'
    promql_expr_test:
      - eval_time: 11m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 25m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: one install of two is gone, and its alert has its namespace
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="pods", instance="a", namespace="monitoring"}'
        values: '1x20'
      - series: 'cronjob_exporter_synced{job="pods", instance="b", namespace="shop"}'
        values: '1x5 stale'
    promql_expr_test:
      - eval_time: 10m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterAbsent", job="pods", namespace="shop", severity="critical"}', value: 1}

  - name: down since it was installed
    interval: 1m
    input_series:
      - series: 'up{job="cronjob-exporter", instance="a", namespace="monitoring"}'
        values: '0x20'
    promql_expr_test:
      - eval_time: 5m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterDown", job="cronjob-exporter", namespace="monitoring", severity="critical"}', value: 1}

  - name: a namespace is out of date, under a scrape that renames it
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a", namespace="monitoring"}'
        values: '0x20'
      - series: 'cronjob_exporter_namespace_synced{job="exporter", instance="a", namespace="monitoring", exported_namespace="shop"}'
        values: '0x20'
      - series: 'cronjob_exporter_namespace_synced{job="exporter", instance="a", namespace="monitoring", exported_namespace="data"}'
        values: '1x20'
    promql_expr_test:
      - eval_time: 5m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterNamespaceBlind", job="exporter", namespace="shop", exported_namespace="shop", severity="critical"}', value: 1}

  - name: degraded
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a", namespace="monitoring"}'
        values: '1x20'
      - series: 'cronjob_exporter_degraded{job="exporter", instance="a", namespace="monitoring", reason="config"}'
        values: '1x20'
      - series: 'cronjob_exporter_degraded{job="exporter", instance="a", namespace="monitoring", reason="pods"}'
        values: '1x5 0x14'
    promql_expr_test:
      - eval_time: 9m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 11m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterDegraded", job="exporter", namespace="monitoring", reason="config", severity="warning"}', value: 1}
