{{- if .Values.serviceAccount.create }}
{{- $name := include "cronjob-exporter.serviceAccount" . -}}
apiVersion: v1
kind: ServiceAccount
{{ include "cronjob-exporter.metadata" (dict "root" . "name" $name "annotations" .Values.serviceAccount.annotations) }}
{{- end }}
