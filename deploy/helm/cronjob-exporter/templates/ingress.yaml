{{- if .Values.ingress.enabled -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "cronjob-exporter.metadata" (dict "root" . "labels" .Values.ingress.labels "annotations" .Values.ingress.annotations) }}
spec:
  {{- with .Values.ingress.ingressClassName }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tls }}
  tls:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  rules:
    {{- range .Values.ingress.hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "cronjob-exporter.name" $ }}
                port:
                  name: http
    {{- end }}
{{- end }}
