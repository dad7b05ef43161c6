{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "cronjob-exporter.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "cronjob-exporter.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      {{- with .Values.serviceMonitor.scrapeTimeout }}
      scrapeTimeout: {{ . }}
      {{- end }}
      # Keeps each CronJob's own namespace label.
      honorLabels: true
      {{- if .Values.tls.secretName }}
      scheme: https
      {{- $serverName := printf "%s.%s.svc" (include "cronjob-exporter.name" .) (include "cronjob-exporter.namespace" .) }}
      {{- $ca := dict "secret" (dict "name" .Values.tls.secretName "key" "ca.crt") }}
      tlsConfig:
        {{- .Values.serviceMonitor.tlsConfig | default (dict "serverName" $serverName "ca" $ca) | toYaml | nindent 8 }}
      {{- end }}
      {{- if .Values.serviceMonitor.authorization }}
      authorization:
        {{- toYaml .Values.serviceMonitor.authorization | nindent 8 }}
      {{- else if .Values.auth.enabled }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      {{- end }}
      relabelings:
        # The rules take the targets of one job for replicas.
        - action: replace
          targetLabel: job
          replacement: {{ include "cronjob-exporter.job" . | quote }}
        {{- with .Values.serviceMonitor.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.serviceMonitor.metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
