# An example. Replace the webhooks with your own receivers, and start the exporter with --copy-labels=team.
route:
  receiver: platform-chat
  # A stopped controller makes every CronJob miss at once. That should be one message for each receiver.
  group_by: [cluster, alertname]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: ['severity="info"']
      receiver: notices
      repeat_interval: 24h
    - matchers: ['label_team="billing"']
      receiver: billing-chat
      routes:
        - matchers: ['severity="critical"']
          receiver: billing-pager
    - matchers: ['severity="critical"']
      receiver: platform-pager

# While the exporter cannot see, CronJob alerts say what was last known. The exporter's own alert is the one to act on.
inhibit_rules:
  - source_matchers: ['alertname=~"CronJobExporter(Blind|Down|Absent)"']
    target_matchers: ['alertname=~"CronJob.+"', 'cronjob!=""']
    # CronJob alerts have no shard label, so one blind shard silences nothing.
    equal: [cluster, shard]
  - source_matchers: ['alertname="CronJobExporterNamespaceBlind"']
    target_matchers: ['alertname=~"CronJob.+"', 'cronjob!=""']
    equal: [cluster, namespace]

receivers:
  - name: platform-pager
    webhook_configs: [{url: "http://127.0.0.1:5001/platform-pager"}]
  - name: platform-chat
    webhook_configs: [{url: "http://127.0.0.1:5001/platform-chat"}]
  - name: billing-pager
    webhook_configs: [{url: "http://127.0.0.1:5001/billing-pager"}]
  - name: billing-chat
    webhook_configs: [{url: "http://127.0.0.1:5001/billing-chat"}]
  - name: notices
    webhook_configs: [{url: "http://127.0.0.1:5001/notices", send_resolved: false}]
