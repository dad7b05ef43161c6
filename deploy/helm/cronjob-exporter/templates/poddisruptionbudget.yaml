{{- if gt (int .Values.replicas) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "cronjob-exporter.metadata" (dict "root" .) }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "cronjob-exporter.selector" . | nindent 6 }}
{{- end }}
