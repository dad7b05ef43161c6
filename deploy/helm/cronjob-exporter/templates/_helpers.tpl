{{- /* Short enough for the suffixes of a StatefulSet's Pods and their revision label. */}}
{{- define "cronjob-exporter.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) }}
{{- .Values.fullnameOverride | default $name | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- /* For objects outside the release's namespace, where two releases of one name would collide. */}}
{{- define "cronjob-exporter.globalName" -}}
{{ include "cronjob-exporter.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "cronjob-exporter.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "cronjob-exporter.name" .) }}
{{- end }}

{{- define "cronjob-exporter.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "cronjob-exporter.labels" -}}
{{ include "cronjob-exporter.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- /* Ends with the labels, so that more can follow. */}}
{{- define "cronjob-exporter.metadata" -}}
metadata:
  name: {{ include "cronjob-exporter.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cronjob-exporter.labels" . | nindent 4 }}
{{- end }}

{{- /* A role and its binding. Takes root, name and rules, and may take a namespace and subjects. */}}
{{- define "cronjob-exporter.role" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $self := dict "kind" "ServiceAccount" "name" (include "cronjob-exporter.serviceAccount" .root) "namespace" .root.Release.Namespace }}
{{- $metadata := dict "name" .name "labels" (include "cronjob-exporter.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name }}
subjects:
  {{- toYaml (.subjects | default (list $self)) | nindent 2 }}
{{- end }}
