# An example. Put in your own teams and secrets, and start the exporter with --copy-labels=team.
global:
  slack_api_url_file: /etc/alertmanager/secrets/slack-url

route:
  receiver: platform-chat
  # One incident for each CronJob. PagerDuty does not notify again for an open group, so a wider one would hide failures.
  group_by: [cluster, namespace, cronjob]
  group_wait: 10s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: ['severity="info"']
      receiver: notices
      repeat_interval: 24h
    # The exporter's own alerts and a stalled controller name no CronJob, so each is an incident of its own.
    - matchers: ['cronjob=""']
      group_by: [cluster, namespace, alertname]
      routes:
        - matchers: ['severity="critical"']
          receiver: platform-pager
    - matchers: ['label_team="billing"']
      receiver: billing-chat
      routes:
        - matchers: ['severity="critical"']
          receiver: billing-pager
    - matchers: ['severity="critical"']
      receiver: platform-pager

# No inhibition is needed: an exporter that is out of date raises no new alert, and a stalled controller is one alert.

receivers:
  - name: platform-chat
    slack_configs:
      - &slack
        channel: "#platform"
        send_resolved: true
        # Which job and why. Phones show the fallback.
        title: &headline >-
          {{ with .Alerts.Firing }}{{ (index . 0).Annotations.summary }}
          {{- else }}Resolved: {{ (index .Alerts 0).Annotations.summary }}{{ end }}
          {{- with .GroupLabels.cluster }} [{{ . }}]{{ end }}
        fallback: *headline
        text: |-
          {{ range .Alerts.Firing }}*{{ .Labels.alertname }}*: {{ .Annotations.description }}
          {{ with .Annotations.runbook_url }}Runbook: {{ . | reReplaceAll "<" "%3C" }}
          {{ end }}{{ end }}
  - name: billing-chat
    slack_configs:
      - {<<: *slack, channel: "#billing"}
  - name: notices
    slack_configs:
      - {<<: *slack, channel: "#cronjob-notices", send_resolved: false}

  - name: platform-pager
    pagerduty_configs:
      - &pagerduty
        routing_key_file: /etc/alertmanager/secrets/pagerduty-platform
        description: *headline
        severity: critical
        details:
          firing: |-
            {{ range .Alerts.Firing }}{{ .Annotations.summary }}
            {{ .Annotations.description }}
            {{ with .Annotations.runbook_url }}Runbook: {{ . }}
            {{ end }}{{ end }}
  - name: billing-pager
    pagerduty_configs:
      - {<<: *pagerduty, routing_key_file: /etc/alertmanager/secrets/pagerduty-billing}
