# One problem is one alert, whatever happens to the exporter.
rule_files: [../cronjob-exporter.rules.yaml]
evaluation_interval: 30s
tests:
  - name: fires on a 1 and resolves on a 0
    interval: 30s
    input_series:
      - series: 'cronjob_alert{instance="a", namespace="shop", cronjob="invoices", problem="failing", severity="warning"}'
        values: '_x2 1x3 0x9'
    promql_expr_test:
      - eval_time: 30s
        expr: &firing max without (alertstate) (ALERTS{alertstate="firing", alertname!~"CronJobExporter.*"})
        exp_samples: []
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
      - eval_time: 2m30s
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
      - eval_time: 3m
        expr: *firing
        exp_samples: []

  - name: an outage holds it for an hour
    interval: 30s
    input_series:
      - series: 'cronjob_alert{instance="a", namespace="shop", cronjob="invoices", problem="failing", severity="warning"}'
        values: '1x3 stale'
    promql_expr_test:
      - eval_time: 2m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
      - eval_time: 60m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
      - eval_time: 63m
        expr: *firing
        exp_samples: []

  - name: an outage does not bring back one that has ended
    interval: 30s
    input_series:
      - series: 'cronjob_alert{instance="a", namespace="shop", cronjob="invoices", problem="failing", severity="warning"}'
        values: '1x3 0 stale'
    promql_expr_test:
      - eval_time: 3m
        expr: *firing
        exp_samples: []
      - eval_time: 30m
        expr: *firing
        exp_samples: []

  - name: a move to another Pod, in a renamed job, with a new cause
    interval: 30s
    input_series:
      - series: 'cronjob_alert{job="old", instance="a", pod="a", node="a", pod_template_hash="a", helm_sh_chart="a", namespace="shop", cronjob="invoices", problem="failing", severity="warning", cause="OOMKilled"}'
        values: '1x3 stale'
      - series: 'cronjob_alert{job="new", instance="b", pod="b", node="b", pod_template_hash="b", helm_sh_chart="b", namespace="shop", cronjob="invoices", problem="failing", severity="warning", cause="Error"}'
        values: '_x8 1x3 0x9'
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
      - eval_time: 3m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
      - eval_time: 4m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
      - eval_time: 6m
        expr: *firing
        exp_samples: []

  - name: the 1 of a Pod that is gone does not outvote a later 0
    interval: 30s
    input_series:
      - series: 'cronjob_alert{instance="a", namespace="shop", cronjob="invoices", problem="failing", severity="warning"}'
        values: '1x3 stale'
      - series: 'cronjob_alert{instance="b", namespace="shop", cronjob="invoices", problem="failing", severity="warning"}'
        values: '_x4 1x3 0x3 stale'
    promql_expr_test:
      - eval_time: 3m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
      - eval_time: 4m
        expr: *firing
        exp_samples: []
      - eval_time: 10m
        expr: *firing
        exp_samples: []

  - name: the 0 of a Pod that is gone does not outvote a 1 now
    interval: 30s
    input_series:
      - series: 'cronjob_alert{instance="a", namespace="shop", cronjob="invoices", problem="failing", severity="warning"}'
        values: '1 0x2 stale'
      - series: 'cronjob_alert{instance="b", namespace="shop", cronjob="invoices", problem="failing", severity="warning"}'
        values: '_x6 1x9'
    promql_expr_test:
      - eval_time: 2m30s
        expr: *firing
        exp_samples: []
      - eval_time: 3m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}

  - name: two replicas that see a new cause one after the other
    interval: 30s
    input_series:
      - series: 'cronjob_alert{instance="a", namespace="shop", cronjob="invoices", problem="failing", severity="warning", cause="OOMKilled"}'
        values: '1x3 0x9'
      - series: 'cronjob_alert{instance="a", namespace="shop", cronjob="invoices", problem="failing", severity="warning", cause="Error"}'
        values: '0x3 1x9'
      - series: 'cronjob_alert{instance="b", namespace="shop", cronjob="invoices", problem="failing", severity="warning", cause="OOMKilled"}'
        values: '1x5 0x7'
      - series: 'cronjob_alert{instance="b", namespace="shop", cronjob="invoices", problem="failing", severity="warning", cause="Error"}'
        values: '0x5 1x7'
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
      - eval_time: 2m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
      - eval_time: 4m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}

  - name: a new severity and team apply at once, and last through an outage
    interval: 30s
    input_series:
      - series: 'cronjob_alert{instance="a", namespace="shop", cronjob="invoices", problem="failing", severity="warning", label_team="ops"}'
        values: '1x3 0x3 stale'
      - series: 'cronjob_alert{instance="a", namespace="shop", cronjob="invoices", problem="failing", severity="critical", label_team="billing"}'
        values: '_x4 1x3 stale'
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning", label_team="ops"}', value: 1}
      - eval_time: 2m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailingCritical", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailingCritical", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}

  - name: an outage in one cluster of two
    interval: 30s
    input_series:
      - series: 'cronjob_alert{cluster="east", namespace="shop", cronjob="invoices", problem="failing", severity="warning"}'
        values: '1x3 stale'
      - series: 'cronjob_alert{cluster="west", namespace="shop", cronjob="invoices", problem="failing", severity="warning"}'
        values: '1x3 0x19'
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning", cluster="east"}', value: 1}
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning", cluster="west"}', value: 1}
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning", cluster="east"}', value: 1}

  - name: other labels stay, whatever the cluster label is called
    interval: 30s
    input_series:
      - series: 'cronjob_alert{region="eu", k8s="east", prometheus_replica="0", namespace="shop", cronjob="invoices", problem="failing", severity="warning"}'
        values: '1x3'
      - series: 'cronjob_alert{region="eu", k8s="east", prometheus_replica="1", namespace="shop", cronjob="invoices", problem="failing", severity="warning"}'
        values: '1x3'
      - series: 'cronjob_alert{region="eu", k8s="west", namespace="shop", cronjob="invoices", problem="failing", severity="warning"}'
        values: '1x3'
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning", region="eu", k8s="east"}', value: 1}
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning", region="eu", k8s="west"}', value: 1}

  - name: a scrape that renames the namespace
    interval: 30s
    input_series:
      - series: 'cronjob_alert{namespace="monitoring", exported_namespace="shop", cronjob="invoices", problem="failing", severity="warning"}'
        values: '1x3 stale'
      - series: 'cronjob_alert{namespace="monitoring", exported_namespace="lab", cronjob="invoices", problem="failing", severity="warning"}'
        values: '0x19'
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning", exported_namespace="shop"}', value: 1}
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="warning", exported_namespace="shop"}', value: 1}
