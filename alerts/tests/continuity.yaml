# One problem is one alert, whatever happens to the exporter.
rule_files: [../cronjob-exporter.rules.yaml]
evaluation_interval: 30s
tests:
  - name: two replicas give one alert
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a", pod="a"}'
        values: '1x20'
      - series: 'cronjob_info{job="exporter", instance="a", pod="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x20'
      - series: 'cronjob_healthy{job="exporter", instance="a", pod="a", namespace="shop", cronjob="invoices"}'
        values: '1x20'
      - series: 'cronjob_problem{job="exporter", instance="a", pod="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x20'
      - series: 'cronjob_exporter_synced{job="exporter", instance="b", pod="b"}'
        values: '1x20'
      - series: 'cronjob_info{job="exporter", instance="b", pod="b", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x20'
      - series: 'cronjob_healthy{job="exporter", instance="b", pod="b", namespace="shop", cronjob="invoices"}'
        values: '1x20'
      - series: 'cronjob_problem{job="exporter", instance="b", pod="b", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x20'
    promql_expr_test:
      # One alert fired at every evaluation.
      - eval_time: 20m
        expr: count_over_time(ALERTS{alertstate="firing", cronjob!=""}[15m])
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="critical", label_team="billing", alertstate="firing"}', value: 31}

  - name: a restart changes nothing
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x7 stale 0 0 1x10'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x7 stale _ _ 1x10'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x7 stale _ _ 1x10'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x7 stale _ _ 1x10'
    promql_expr_test:
      # One alert fired at every evaluation.
      - eval_time: 20m
        expr: count_over_time(ALERTS{alertstate="firing", cronjob!=""}[15m])
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="critical", label_team="billing", alertstate="firing"}', value: 31}

  - name: a move to another Pod changes nothing, even with target labels that the rules do not know
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a", zone="1"}'
        values: '1x7 stale'
      - series: 'cronjob_info{job="exporter", instance="a", zone="1", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x7 stale'
      - series: 'cronjob_healthy{job="exporter", instance="a", zone="1", namespace="shop", cronjob="invoices"}'
        values: '1x7 stale'
      - series: 'cronjob_problem{job="exporter", instance="a", zone="1", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x7 stale'
      - series: 'cronjob_exporter_synced{job="exporter", instance="b", zone="2"}'
        values: '_x10 1x10'
      - series: 'cronjob_info{job="exporter", instance="b", zone="2", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '_x10 1x10'
      - series: 'cronjob_healthy{job="exporter", instance="b", zone="2", namespace="shop", cronjob="invoices"}'
        values: '_x10 1x10'
      - series: 'cronjob_problem{job="exporter", instance="b", zone="2", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '_x10 1x10'
    promql_expr_test:
      # One alert fired at every evaluation.
      - eval_time: 20m
        expr: count_over_time(ALERTS{alertstate="firing", cronjob!=""}[15m])
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="critical", label_team="billing", zone="1", alertstate="firing"}', value: 31}

  - name: a new reason changes nothing
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x20'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x20'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x20'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x8 stale'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="DeadlineExceeded"}'
        values: '_x9 1x11'
    promql_expr_test:
      # One alert fired at every evaluation.
      - eval_time: 20m
        expr: count_over_time(ALERTS{alertstate="firing", cronjob!=""}[15m])
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="critical", label_team="billing", alertstate="firing"}', value: 31}

  - name: a new severity applies at once
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x20'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", severity="warning"}'
        values: '1x5 stale'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}'
        values: '_x6 1x9'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="Other"}'
        values: '1x20'
    promql_expr_test:
      - eval_time: 5m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
      - eval_time: 6m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}

  - name: a restart does not stretch a blip
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1 1 1 stale _x5 1x10'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1 1 1 stale _x5 1x10'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1 1 1 stale _x5 1x10'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1 1 1 stale'
    promql_expr_test:
      # It never fired.
      - eval_time: 19m
        expr: count_over_time(ALERTS{alertstate="firing", cronjob!=""}[19m])
        exp_samples: []

  - name: a blind replica does not stretch a blip
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1 1 1 0x7 1x9'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x20'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x20'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x10 stale'
    promql_expr_test:
      # It never fired.
      - eval_time: 19m
        expr: count_over_time(ALERTS{alertstate="firing", cronjob!=""}[19m])
        exp_samples: []

  - name: a restart does not delay a real problem
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1 1 stale _ 1x10'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1 1 stale _ 1x10'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1 1 stale _ 1x10'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1 1 stale _ 1x10'
    promql_expr_test:
      - eval_time: 4m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}

  - name: a replica with sight overrules a blind one
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x5 0x14'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x20'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x20'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x20'
      - series: 'cronjob_exporter_synced{job="exporter", instance="b"}'
        values: '1x20'
      - series: 'cronjob_info{job="exporter", instance="b", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x20'
      - series: 'cronjob_healthy{job="exporter", instance="b", namespace="shop", cronjob="invoices"}'
        values: '1x20'
      - series: 'cronjob_problem{job="exporter", instance="b", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x8 stale'
    promql_expr_test:
      - eval_time: 8m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}
      - eval_time: 9m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: another shard with sight does not resolve it
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x7 stale _ 1x10'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x7 stale _ 1x10'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x7 stale _ 1x10'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x7 stale _ 1x10'
      - series: 'cronjob_exporter_shards{job="exporter", instance="a", shard="0"}'
        values: '2x7 stale _ 2x10'
      - series: 'cronjob_exporter_shards{job="exporter", instance="b", shard="1"}'
        values: '2x20'
      - series: 'cronjob_exporter_synced{job="exporter", instance="b"}'
        values: '1x20'
    promql_expr_test:
      # One alert fired at every evaluation.
      - eval_time: 20m
        expr: count_over_time(ALERTS{alertstate="firing", cronjob!=""}[15m])
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="critical", label_team="billing", alertstate="firing"}', value: 31}

  - name: another cluster with sight does not resolve it
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x7 stale _ 1x10'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x7 stale _ 1x10'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x7 stale _ 1x10'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x7 stale _ 1x10'
      - series: 'cronjob_exporter_synced{cluster="west", job="exporter", instance="a"}'
        values: '1x20'
    promql_expr_test:
      # One alert fired at every evaluation.
      - eval_time: 20m
        expr: count_over_time(ALERTS{alertstate="firing", cronjob!=""}[15m])
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="critical", label_team="billing", alertstate="firing"}', value: 31}

  - name: one forbidden namespace leaves the others working
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '0x20'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x20'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x20'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x8 stale'
      - series: 'cronjob_exporter_namespace_synced{job="exporter", instance="a", namespace="shop"}'
        values: '1x20'
      - series: 'cronjob_exporter_namespace_synced{job="exporter", instance="a", namespace="closed"}'
        values: '0x20'
    promql_expr_test:
      - eval_time: 5m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}
          - {labels: '{alertname="CronJobExporterNamespaceBlind", job="exporter", namespace="closed", severity="critical"}', value: 1}
      - eval_time: 9m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobExporterNamespaceBlind", job="exporter", namespace="closed", severity="critical"}', value: 1}
