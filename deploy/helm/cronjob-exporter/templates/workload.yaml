{{- $name := include "cronjob-exporter.name" . }}
{{- $sharded := gt (int .Values.shards) 1 }}
{{- $scheme := empty .Values.tls.secretName | ternary "http" "https" }}
{{- $annotations := deepCopy .Values.podAnnotations }}
{{- if and .Values.scrapeAnnotations (not .Values.serviceMonitor.enabled) }}
{{- $annotations = merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "9775" "prometheus.io/scheme" $scheme) }}
{{- end -}}
apiVersion: apps/v1
kind: {{ $sharded | ternary "StatefulSet" "Deployment" }}
{{ include "cronjob-exporter.metadata" (dict "root" .) }}
spec:
  {{- if $sharded }}
  replicas: {{ .Values.shards }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  {{- else }}
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  {{- end }}
  selector:
    matchLabels:
      {{- include "cronjob-exporter.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "cronjob-exporter.selector" . | fromYaml) .Values.podLabels .Values.commonLabels | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "cronjob-exporter.serviceAccount" . }}
      # A Service called cronjob-exporter would otherwise set variables with the prefix of the flags.
      enableServiceLinks: false
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: exporter
          image: {{ include "cronjob-exporter.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=:9775
            - --grace={{ .Values.grace }}
            - --start-timeout={{ .Values.startTimeout }}
            - --log-format={{ .Values.logFormat }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- with .Values.selector }}
            - {{ printf "--selector=%s" . | quote }}
            {{- end }}
            {{- with .Values.copyLabels }}
            - --copy-labels={{ join "," . }}
            {{- end }}
            {{- with .Values.controllerTimeZone }}
            - {{ printf "--controller-time-zone=%s" . | quote }}
            {{- end }}
            {{- if .Values.overrides }}
            - --config=/config/config.yaml
            {{- end }}
            {{- with include "cronjob-exporter.externalUrl" . }}
            - {{ printf "--external-url=%s" . | quote }}
            {{- end }}
            {{- with .Values.logsUrl }}
            - {{ printf "--logs-url=%s" . | quote }}
            {{- end }}
            {{- with .Values.clusterName }}
            - {{ printf "--cluster-name=%s" . | quote }}
            {{- end }}
            {{- with .Values.historyDays }}
            - --history-days={{ . }}
            {{- end }}
            {{- if not .Values.runLog }}
            - --run-log=false
            {{- end }}
            {{- if .Values.checkpoint.enabled }}
            - --state-configmap={{ include "cronjob-exporter.namespace" . }}/{{ $name }}-state
            {{- end }}
            {{- if $sharded }}
            - --shard=$(POD_NAME)
            - --total-shards={{ .Values.shards }}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - --tls-cert-file=/tls/tls.crt
            - --tls-key-file=/tls/tls.key
            {{- end }}
            {{- if .Values.auth.enabled }}
            - --auth
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if or $sharded .Values.extraEnv }}
          env:
            {{- if $sharded }}
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          ports:
            - name: http
              containerPort: 9775
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ upper $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ upper $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          {{- with .Values.containerSecurityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- if or .Values.overrides .Values.tls.secretName .Values.extraVolumeMounts }}
          volumeMounts:
            {{- if .Values.overrides }}
            # A folder, since the kubelet never updates a file that is mounted alone.
            - {name: config, mountPath: /config, readOnly: true}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
      {{- if or .Values.overrides .Values.tls.secretName .Values.extraVolumes }}
      volumes:
        {{- if .Values.overrides }}
        - name: config
          configMap:
            name: {{ $name }}-config
        {{- end }}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
