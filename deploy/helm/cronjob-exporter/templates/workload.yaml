{{- $name := include "cronjob-exporter.name" . }}
{{- $sharded := gt (int .Values.shards) 1 }}
{{- $scheme := empty .Values.tls.secretName | ternary "http" "https" }}
{{- if and $sharded (ne (int .Values.replicas) 1) }}
{{- fail "shards and replicas cannot be combined: each shard is one Pod" }}
{{- end }}
{{- if and .Values.auth.enabled (not .Values.tls.secretName) }}
{{- fail "auth.enabled needs tls.secretName, or tokens would cross the network in the clear" }}
{{- end }}
{{- $annotations := deepCopy .Values.podAnnotations }}
{{- if and .Values.scrapeAnnotations (not .Values.serviceMonitor.enabled) }}
{{- $annotations = merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "9775" "prometheus.io/scheme" $scheme) }}
{{- end -}}
apiVersion: apps/v1
kind: {{ $sharded | ternary "StatefulSet" "Deployment" }}
{{ include "cronjob-exporter.metadata" . }}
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
        {{- merge (include "cronjob-exporter.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "cronjob-exporter.serviceAccount" . }}
      # A Service called cronjob-exporter would otherwise set variables with the prefix of the flags.
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: exporter
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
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
            {{- if .Values.checkpoint.enabled }}
            - --state-configmap={{ .Release.Namespace }}/{{ $name }}-state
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
          {{- if $sharded }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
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
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      {{- with .Values.tls.secretName }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: {{ quote . }}
      {{- end }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
