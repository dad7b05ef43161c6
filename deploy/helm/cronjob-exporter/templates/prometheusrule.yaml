{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "cronjob-exporter.metadata" . }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- .Files.Get "files/rules.yaml" | replace "docs/runbook.md#" (printf "%s#" .Values.prometheusRule.runbookUrl) | nindent 2 }}
{{- end }}
