{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "cronjob-exporter.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) }}
spec:
  {{- .Files.Get "files/rules.yaml" | replace "docs/runbook.md#" (printf "%s#" .Values.prometheusRule.runbookUrl) | nindent 2 }}
{{- end }}
