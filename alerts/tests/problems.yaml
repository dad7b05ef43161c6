# What the alert of a problem says.
rule_files: [../cronjob-exporter.rules.yaml]
evaluation_interval: 30s
tests:
  - name: all is known
    interval: 30s
    input_series:
      - series: 'cronjob_alert{instance="a", namespace="shop", cronjob="invoices", problem="failing", severity="critical", label_team="billing", reason="BackoffLimitExceeded", cause="OOMKilled", exit_code="137", last_success="2027-01-11T02:10:00Z", runbook_url="https://wiki.example/invoices", page_url="https://cron.example/?cronjob=shop/invoices"}'
        values: '1x3'
    alert_rule_test:
      - eval_time: 1m
        alertname: CronJobFailingCritical
        exp_alerts:
          - exp_labels: {namespace: shop, cronjob: invoices, severity: critical, label_team: billing}
            exp_annotations:
              summary: "CronJob shop/invoices failed: OOMKilled (exit code 137)"
              description: >-
                A scheduled run failed, and none has succeeded since.
                Reason: BackoffLimitExceeded. Last success: 2027-01-11T02:10:00Z.
                See https://cron.example/?cronjob=shop/invoices or run: kubectl -n shop describe cronjob invoices
              runbook_url: https://wiki.example/invoices

  - name: only the reason is known
    interval: 30s
    input_series:
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="missed", severity="page", reason="CreateRefused"}'
        values: '1x3'
    alert_rule_test:
      - eval_time: 1m
        alertname: CronJobMissedRuns
        exp_alerts:
          - exp_labels: {namespace: shop, cronjob: invoices, severity: page}
            exp_annotations:
              summary: "CronJob shop/invoices is missing its runs: CreateRefused"
              description: >-
                No Job was started for a slot that was due. Reason: CreateRefused.
                Run: kubectl -n shop describe cronjob invoices
              runbook_url: ""

  - name: each problem has its own alert
    interval: 30s
    input_series:
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="stuck", severity="warning"}'
        values: '1x3'
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="overrunning", severity="critical"}'
        values: '1x3'
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="overdue", severity="info"}'
        values: '1x3'
      - series: 'cronjob_alert{namespace="shop", cronjob="invoices", problem="invalid", severity="critical"}'
        values: '1x3'
    promql_expr_test:
      - eval_time: 1m
        expr: &firing max without (alertstate) (ALERTS{alertstate="firing", alertname!~"CronJobExporter.*"})
        exp_samples:
          - {labels: '{alertname="CronJobStuck", namespace="shop", cronjob="invoices", severity="warning"}', value: 1}
          - {labels: '{alertname="CronJobOverrunningCritical", namespace="shop", cronjob="invoices", severity="critical"}', value: 1}
          - {labels: '{alertname="CronJobOverdue", namespace="shop", cronjob="invoices", severity="info"}', value: 1}
          - {labels: '{alertname="CronJobInvalidCritical", namespace="shop", cronjob="invoices", severity="critical"}', value: 1}
