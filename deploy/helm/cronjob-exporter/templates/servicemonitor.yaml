{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "cronjob-exporter.metadata" . }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "cronjob-exporter.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      # Keeps each CronJob's own namespace label.
      honorLabels: true
      {{- if .Values.tls.secretName }}
      scheme: https
      {{- $serverName := printf "%s.%s.svc" (include "cronjob-exporter.name" .) .Release.Namespace }}
      {{- $ca := dict "secret" (dict "name" .Values.tls.secretName "key" "ca.crt") }}
      tlsConfig:
        {{- .Values.serviceMonitor.tlsConfig | default (dict "serverName" $serverName "ca" $ca) | toYaml | nindent 8 }}
      {{- end }}
      {{- if .Values.auth.enabled }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      {{- end }}
      relabelings:
        # The rules take the targets of one job for replicas, and a Service's name can repeat in another namespace.
        - action: replace
          targetLabel: job
          replacement: {{ printf "%s/%s" .Release.Namespace (include "cronjob-exporter.name" .) | quote }}
        {{- with .Values.serviceMonitor.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
