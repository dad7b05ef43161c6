{{- /* The rule groups, from files/alerts.yaml. */}}
{{- define "cronjob-exporter.rules" }}
{{- $alerts := .Files.Get "files/alerts.yaml" | fromYaml }}
{{- $names := list -}}
# The exporter decides, and serves cronjob_alert as 1 or 0. A rule that reads it fires if a replica says 1 or,
# while no replica says anything, if all last said 1 within the hour. The rest only tidies the labels.
groups:
  # Often, so that a failure arrives within a minute.
  - name: cronjob-problems
    interval: 10s
    rules:
      {{- range $alerts.problems }}
      {{- $critical := printf "%sCritical" .name }}
      {{- $names = concat $names (list .name $critical) }}
      {{- include "cronjob-exporter.rule" (merge (dict "root" $ "matcher" `, severity!="critical"`) .) }}
      {{- include "cronjob-exporter.rule" (merge (dict "root" $ "matcher" `, severity="critical"` "name" $critical "section" .name) .) }}
      {{- else }}
      {{- fail "the chart has lost files/alerts.yaml" }}
      {{- end }}

  - name: cronjob-notices
    interval: 30s
    rules:
      {{- range $alerts.notices }}
      {{- $names = append $names .name }}
      {{- include "cronjob-exporter.rule" (merge (dict "root" $) .) }}
      {{- end }}

  - name: cronjob-exporter
    interval: 30s
    rules:
      {{- range $alerts.cluster }}
      {{- $names = append $names .name }}
      {{- include "cronjob-exporter.rule" (merge (dict "root" $ "own" true) .) }}
      {{- end }}
{{- range keys .Values.prometheusRule.alerts }}
{{- if not (has . $names) }}
{{- fail (printf "prometheusRule.alerts.%s is no alert; there are %s" . (join ", " $names)) }}
{{- end }}
{{- end }}
{{- end }}

{{- /* One rule. Takes an entry of files/alerts.yaml with root, and perhaps matcher, section and own. */}}
{{- define "cronjob-exporter.rule" }}
{{- $values := .root.Values.prometheusRule }}
{{- $custom := get $values.alerts .name | default dict }}
{{- /* The labels of cronjob_alert that may change while it fires, and so are for the text alone. Add few: each
  is a template that Prometheus expands for every alert, and those take most of a rule's time. */}}
{{- $text := list "reason" "cause" "exit_code" "last_success" "runbook_url" "page_url" }}
{{- $labels := dict }}
{{- if .problem }}
{{- range $text }}{{ $_ := set $labels . "" }}{{ end }}
{{- end }}
{{- if .own }}
{{- $_ := set $labels "namespace" (printf "{{ or $labels.namespace `%s` }}" (include "cronjob-exporter.namespace" .root)) }}
{{- end }}
{{- with $custom.severity | default .severity }}{{ $_ := set $labels "severity" . }}{{ end }}
{{- range $name, $value := $custom.labels }}{{ $_ := set $labels $name $value }}{{ end }}
{{- $pairs := list }}
{{- range $name, $value := $labels }}{{ $pairs = append $pairs (printf "%q: %q" $name $value) }}{{ end }}
{{- $runbook := empty $values.runbookUrl | ternary "" (printf "%s#%s" $values.runbookUrl (.section | default .name | lower)) }}
{{- $why := "{{ or $labels.cause $labels.reason }}{{ with $labels.exit_code }} (exit code {{ . }}){{ end }}" }}
{{- if dig "enabled" true $custom }}

      - alert: {{ .name }}
        expr: |
          {{- .expr | default (include "cronjob-exporter.decided" (merge (dict "text" $text) .)) | replace "<cluster>" $values.clusterLabel | trim | nindent 10 }}
        {{- with $custom.for | default .for }}
        for: {{ . }}
        {{- end }}
        labels: { {{- join ", " $pairs -}} }
        annotations:
          summary: {{ .summary | replace "<cronjob>" "{{ $labels.namespace }}/{{ $labels.cronjob }}" | replace "<why>" $why | quote }}
          description: >-
            {{ .description }}
          {{- if .own }}
          {{- with $runbook }}
          runbook_url: {{ quote . }}
          {{- end }}
          {{- else }}
            {{- if .matcher }}
            {{ `Reason: {{ $labels.reason }}.{{ with $labels.last_success }} Last success: {{ . }}.{{ end }}` }}
            {{- end }}
            {{ `{{ with $labels.page_url }}See {{ . }} or run{{ else }}Run{{ end }}:` }}
            {{ .command | default `kubectl -n {{ $labels.namespace }} describe cronjob {{ $labels.cronjob }}` }}
          runbook_url: {{ printf "{{ or $labels.runbook_url `%s` }}" $runbook | quote }}
          {{- end }}
{{- end }}
{{- end }}

{{- /*
The expression of an alert that the exporter decides. min keeps the 1 of a Pod that is gone from outvoting a later 0.
Avoid "or on (...)": VictoriaMetrics then gives one series the value of another.
*/}}
{{- define "cronjob-exporter.decided" }}
{{- $series := printf `cronjob_alert{problem=%q%s}` .problem (.matcher | default "") }}
{{- $cronjob := "<cluster>, namespace, exported_namespace, cronjob" }}
{{- $target := concat (list "problem" "job" "instance" "pod" "service" "container" "endpoint" "node" "prometheus" "prometheus_replica") .root.Values.prometheusRule.targetLabels }}
{{- $pod := list "app_kubernetes_io_instance" "app_kubernetes_io_managed_by" "app_kubernetes_io_name" "app_kubernetes_io_version" }}
{{- $controller := list "apps_kubernetes_io_pod_index" "controller_revision_hash" "helm_sh_chart" "pod_template_hash" "statefulset_kubernetes_io_pod_name" }}
label_replace(topk without ({{ join ", " .text }}) (1, min(
  {{ $series }} == 1
  or last_over_time({{ $series }}[1h])
    unless on ({{ $cronjob }}) {{ $series }}
) without ({{ join ", " $target }},
  {{ join ", " $pod }},
  {{ join ", " $controller }}
) == 1), "namespace", "$1", "exported_namespace", "(.+)")
{{- end }}
