{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "cronjob-exporter.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) }}
spec:
  {{- include "cronjob-exporter.rules" . | nindent 2 }}
{{- end }}
