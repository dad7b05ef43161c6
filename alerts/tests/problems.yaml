# What fires for a problem, when, and with which words.
rule_files: [../cronjob-exporter.rules.yaml]
evaluation_interval: 30s
tests:
  - name: each problem has its own alert, within 5 minutes
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x10'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x10'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x10'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="missed", reason="Any"}'
        values: '_ 1x9'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="Any"}'
        values: '_ 1x9'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="stuck", reason="Any"}'
        values: '_ 1x9'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="overrunning", reason="Any"}'
        values: '_ 1x9'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="overdue", reason="Any"}'
        values: '_ 1x9'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="invalid", reason="Any"}'
        values: '_ 1x9'
    promql_expr_test:
      - eval_time: 3m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 4m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobMissedRuns", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}
          - {labels: '{alertname="CronJobStuck", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}
          - {labels: '{alertname="CronJobOverrunning", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}
          - {labels: '{alertname="CronJobOverdue", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}
          - {labels: '{alertname="CronJobInvalid", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}

  - name: a problem that heals within 2 minutes never fires
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x20'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x20'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x20'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1 1 1 stale'
    promql_expr_test:
      # It never fired.
      - eval_time: 15m
        expr: count_over_time(ALERTS{alertstate="firing", cronjob!=""}[15m])
        exp_samples: []

  - name: the text says what happened, when it last succeeded and what to run
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x10'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x10'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x10'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x10'
      - series: 'cronjob_last_success_timestamp_seconds{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1799748260x10'
    alert_rule_test:
      - eval_time: 5m
        alertname: CronJobFailing
        exp_alerts:
          - exp_labels: {namespace: shop, cronjob: invoices, severity: critical, label_team: billing}
            exp_annotations:
              summary: "CronJob shop/invoices is failing."
              description: "A scheduled run failed, and none has succeeded since. Reason: BackoffLimitExceeded. Last success: 2027-01-12 10:04:20 +0000 UTC. Run: cronjob-exporter explain shop/invoices"
              runbook_url: "docs/runbook.md#cronjobfailing"

  - name: the CronJob's own runbook is linked, and the text outlasts the exporter
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x4 stale'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="warning", runbook_url="https://wiki.example/a?b=c&d"}'
        values: '1x4 stale'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x4 stale'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="missed", reason="CreateRefused"}'
        values: '1x4 stale'
    alert_rule_test:
      - eval_time: 7m
        alertname: CronJobMissedRuns
        exp_alerts:
          - exp_labels: {namespace: shop, cronjob: invoices, severity: warning}
            exp_annotations:
              summary: "CronJob shop/invoices is missing its runs."
              description: "No Job was started for a slot that was due. Reason: CreateRefused. Last success: none known. Run: cronjob-exporter explain shop/invoices"
              runbook_url: "https://wiki.example/a?b=c&d"

  - name: it resolves at once when the CronJob is healthy
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x10'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x10'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x10'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x5 stale'
    promql_expr_test:
      - eval_time: 5m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}
      - eval_time: 6m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: it resolves at once when the CronJob is deleted or ignored
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{job="exporter", instance="a"}'
        values: '1x10'
      - series: 'cronjob_info{job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x5 stale'
      - series: 'cronjob_healthy{job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x5 stale'
      - series: 'cronjob_problem{job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x5 stale'
    promql_expr_test:
      - eval_time: 5m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobFailing", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}
      - eval_time: 6m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: clusters stay apart
    interval: 1m
    input_series:
      - series: 'cronjob_exporter_synced{cluster="east", job="exporter", instance="a"}'
        values: '1x20'
      - series: 'cronjob_info{cluster="east", job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x20'
      - series: 'cronjob_healthy{cluster="east", job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x20'
      - series: 'cronjob_problem{cluster="east", job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '1x20'
      - series: 'cronjob_exporter_synced{cluster="west", job="exporter", instance="a"}'
        values: '1x20'
      - series: 'cronjob_info{cluster="west", job="exporter", instance="a", namespace="shop", cronjob="invoices", schedule="@daily", severity="critical", label_team="billing"}'
        values: '1x20'
      - series: 'cronjob_healthy{cluster="west", job="exporter", instance="a", namespace="shop", cronjob="invoices"}'
        values: '1x20'
      - series: 'cronjob_problem{cluster="west", job="exporter", instance="a", namespace="shop", cronjob="invoices", problem="failing", reason="BackoffLimitExceeded"}'
        values: '_x4 1x16'
    promql_expr_test:
      - eval_time: 5m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobFailing", cluster="east", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}
      - eval_time: 8m
        expr: max without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CronJobFailing", cluster="east", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}
          - {labels: '{alertname="CronJobFailing", cluster="west", namespace="shop", cronjob="invoices", severity="critical", label_team="billing"}', value: 1}
