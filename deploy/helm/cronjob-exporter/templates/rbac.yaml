{{- if .Values.rbac.create }}
{{- $name := include "cronjob-exporter.name" . }}
{{- $globalName := include "cronjob-exporter.globalName" . }}

{{- $read := list (dict "apiGroups" (list "batch") "resources" (list "cronjobs" "jobs") "verbs" (list "list" "watch")) }}
{{- with compact (list (.Values.rbac.pods | ternary "pods" "") (.Values.rbac.events | ternary "events" "")) }}
{{- $read = append $read (dict "apiGroups" (list "") "resources" . "verbs" (list "list" "watch")) }}
{{- end }}
{{- range .Values.namespaces | default (list "") }}
{{- include "cronjob-exporter.role" (dict "root" $ "name" $globalName "namespace" . "rules" $read) }}
{{- end }}

{{- if .Values.checkpoint.enabled }}
{{- $configMaps := list }}
{{- range $shard := until (int .Values.shards) }}
{{- $head := gt (int $.Values.shards) 1 | ternary (printf "%s-state-shard%d" $name $shard) (printf "%s-state" $name) }}
{{- $configMaps = append $configMaps $head }}
{{- range until 32 }}{{ $configMaps = append $configMaps (printf "%s-%d" $head .) }}{{ end }}
{{- end }}
{{- $write := list (dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" $configMaps "verbs" (list "get" "create" "patch")) }}
{{- include "cronjob-exporter.role" (dict "root" . "name" (printf "%s-state" $name) "namespace" .Release.Namespace "rules" $write) }}
{{- end }}

{{- if .Values.auth.enabled }}
{{- $review := list
  (dict "apiGroups" (list "authentication.k8s.io") "resources" (list "tokenreviews") "verbs" (list "create"))
  (dict "apiGroups" (list "authorization.k8s.io") "resources" (list "subjectaccessreviews") "verbs" (list "create")) }}
{{- include "cronjob-exporter.role" (dict "root" . "name" (printf "%s:auth" $globalName) "rules" $review) }}
{{- with .Values.auth.readers }}
{{- $scrape := list (dict "nonResourceURLs" (list "/metrics") "verbs" (list "get")) }}
{{- include "cronjob-exporter.role" (dict "root" $ "name" (printf "%s:reader" $globalName) "rules" $scrape "subjects" .) }}
{{- end }}
{{- end }}
{{- end }}
