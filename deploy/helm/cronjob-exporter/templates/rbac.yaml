{{- if .Values.rbac.create }}
{{- $name := include "cronjob-exporter.name" . }}
{{- $globalName := include "cronjob-exporter.globalName" . }}

{{- /* Reading what it reports on: a Role in each listed namespace, or else one ClusterRole. */}}
{{- range $namespace := .Values.namespaces | default (list "") }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "cronjob-exporter.metadata" (dict "root" $ "name" $globalName "namespace" $namespace) }}
rules:
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  {{- if $.Values.rbac.pods }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  {{- end }}
  {{- if $.Values.rbac.events }}
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  {{- end }}
  {{- if $.Values.rbac.namespaces }}
  - apiGroups: [""]
    resources: [namespaces]
    {{- if $namespace }}
    verbs: [get] # All that a Role can allow, and only of its own Namespace.
    {{- else }}
    verbs: [list, watch]
    {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "cronjob-exporter.metadata" (dict "root" $ "name" $globalName "namespace" $namespace) }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $globalName }}
subjects:
  {{- include "cronjob-exporter.subject" $ | nindent 2 }}
{{- end }}

{{- /* Writing the checkpoint: for each shard, one ConfigMap and its numbered parts. Nothing else can be written. */}}
{{- if .Values.checkpoint.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "cronjob-exporter.metadata" (dict "root" . "name" (print $name "-state")) }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, patch]
    resourceNames:
      {{- range $shard := until (int .Values.shards) }}
      {{- $head := gt (int $.Values.shards) 1 | ternary (print $name "-state-shard" $shard) (print $name "-state") }}
      - {{ $head }}
      {{- range $part := until 32 }}
      - {{ $head }}-{{ $part }}
      {{- end }}
      {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "cronjob-exporter.metadata" (dict "root" . "name" (print $name "-state")) }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-state
subjects:
  {{- include "cronjob-exporter.subject" . | nindent 2 }}
{{- end }}

{{- /* Asking the API server whose token a client has sent, and whether it may get /metrics. */}}
{{- if .Values.auth.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "cronjob-exporter.metadata" (dict "root" . "name" (print $globalName ":auth") "namespace" "") }}
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "cronjob-exporter.metadata" (dict "root" . "name" (print $globalName ":auth") "namespace" "") }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $globalName }}:auth
subjects:
  {{- include "cronjob-exporter.subject" . | nindent 2 }}
{{- end }}

{{- /* The right of auth.readers to get /metrics. The exporter itself does not have it. */}}
{{- if and .Values.auth.enabled .Values.auth.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "cronjob-exporter.metadata" (dict "root" . "name" (print $globalName ":reader") "namespace" "") }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "cronjob-exporter.metadata" (dict "root" . "name" (print $globalName ":reader") "namespace" "") }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $globalName }}:reader
subjects:
  {{- toYaml .Values.auth.readers | nindent 2 }}
{{- end }}
{{- end }}
