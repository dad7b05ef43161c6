{{- /* What the schema cannot say. This renders nothing. */}}
{{- if and (gt (int .Values.shards) 1) (ne (int .Values.replicas) 1) }}
{{- fail "shards and replicas cannot be combined: each shard is one Pod" }}
{{- end }}
{{- if and .Values.auth.enabled (not .Values.tls.secretName) }}
{{- fail "auth.enabled needs tls.secretName, or tokens would cross the network in the clear" }}
{{- end }}
{{- if and (gt (int .Values.shards) 1) (or .Values.ingress.enabled .Values.httpRoute.enabled) }}
{{- fail "shards cannot share an ingress or httpRoute: each has its own page, and a link would reach any one of them" }}
{{- end }}
{{- if and .Values.ingress.enabled (not .Values.ingress.hosts) }}
{{- fail "ingress.enabled needs ingress.hosts" }}
{{- end }}
{{- if and .Values.httpRoute.enabled (not (and .Values.httpRoute.parentRefs .Values.httpRoute.hostnames)) }}
{{- fail "httpRoute.enabled needs httpRoute.parentRefs and httpRoute.hostnames" }}
{{- end }}
{{- if contains "*" (include "cronjob-exporter.externalUrl" .) }}
{{- fail "a link cannot go to a wildcard host: put another host first, or set externalUrl" }}
{{- end }}
