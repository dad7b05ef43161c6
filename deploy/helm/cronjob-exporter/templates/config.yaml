{{- if .Values.overrides -}}
apiVersion: v1
kind: ConfigMap
{{ include "cronjob-exporter.metadata" (dict "root" . "name" (print (include "cronjob-exporter.name" .) "-config")) }}
data:
  config.yaml: |
    overrides:
      {{- toYaml .Values.overrides | nindent 6 }}
{{- end }}
