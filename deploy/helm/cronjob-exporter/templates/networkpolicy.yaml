{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "cronjob-exporter.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels:
      {{- include "cronjob-exporter.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: http
      {{- with .Values.networkPolicy.from }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  # No selector can name the API server, and its port differs between clusters. These are the usual ones, and DNS.
  egress:
    - ports:
        - port: 443
        - port: 6443
        - port: 8443
        - port: 16443
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
{{- end }}
