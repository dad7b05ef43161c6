{{- if .Values.dashboards.enabled }}
{{- /* The dashboards link to the page at the address that a port-forward gives it, unless it has a better one. */}}
{{- $forwarded := "http://127.0.0.1:9775" }}
{{- $page := include "cronjob-exporter.externalUrl" . | default $forwarded }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $name := printf "%s-dashboard-%s" (include "cronjob-exporter.name" $) (base $path | trimSuffix ".json") }}
---
apiVersion: v1
kind: ConfigMap
{{ include "cronjob-exporter.metadata" (dict "root" $ "name" $name "labels" $.Values.dashboards.labels "annotations" $.Values.dashboards.annotations) }}
data:
  cronjob-exporter-{{ base $path }}: |
    {{- $.Files.Get $path | replace $forwarded $page | nindent 4 }}
{{- end }}
{{- end }}
