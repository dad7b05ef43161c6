{{- define "cronjob-exporter.appName" -}}
{{ .Values.nameOverride | default .Chart.Name }}
{{- end }}

{{- /* Short enough for the suffixes of a StatefulSet's Pods and their revision label. */}}
{{- define "cronjob-exporter.name" -}}
{{- $app := include "cronjob-exporter.appName" . }}
{{- $name := contains $app .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $app) }}
{{- .Values.fullnameOverride | default $name | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "cronjob-exporter.namespace" -}}
{{ .Values.namespaceOverride | default .Release.Namespace }}
{{- end }}

{{- /* For objects outside the exporter's namespace, where two releases of one name would collide. */}}
{{- define "cronjob-exporter.globalName" -}}
{{ include "cronjob-exporter.name" . }}:{{ include "cronjob-exporter.namespace" . }}
{{- end }}

{{- /* The scrape job that the ServiceMonitor sets. A Service's name alone can repeat in another namespace. */}}
{{- define "cronjob-exporter.job" -}}
{{ include "cronjob-exporter.namespace" . }}/{{ include "cronjob-exporter.name" . }}
{{- end }}

{{- define "cronjob-exporter.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "cronjob-exporter.name" .) }}
{{- end }}

{{- define "cronjob-exporter.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- /* Where people reach the status page, or nothing. */}}
{{- define "cronjob-exporter.externalUrl" -}}
{{- if .Values.externalUrl }}
{{- .Values.externalUrl | trimSuffix "/" }}
{{- else if .Values.ingress.enabled }}
{{- empty .Values.ingress.tls | ternary "http" "https" }}://{{ first .Values.ingress.hosts }}
{{- else if .Values.httpRoute.enabled }}
{{- print "https://" (first .Values.httpRoute.hostnames) }}
{{- end }}
{{- end }}

{{- define "cronjob-exporter.selector" -}}
app.kubernetes.io/name: {{ include "cronjob-exporter.appName" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /*
An object's metadata. Takes root, and may take labels, annotations, and another name or namespace than the exporter's.
The namespace "" is for an object that has none.
*/}}
{{- define "cronjob-exporter.metadata" -}}
{{- $labels := include "cronjob-exporter.selector" .root | fromYaml }}
{{- $labels = merge $labels (.labels | default dict) .root.Values.commonLabels (dict "app.kubernetes.io/version" .root.Chart.AppVersion) -}}
metadata:
  name: {{ .name | default (include "cronjob-exporter.name" .root) | quote }}
  {{- with hasKey . "namespace" | ternary .namespace (include "cronjob-exporter.namespace" .root) }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- toYaml $labels | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- /* The exporter's account, as the subject of a binding. */}}
{{- define "cronjob-exporter.subject" -}}
- kind: ServiceAccount
  name: {{ include "cronjob-exporter.serviceAccount" . | quote }}
  namespace: {{ include "cronjob-exporter.namespace" . | quote }}
{{- end }}
