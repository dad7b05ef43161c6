# Rendered from the chart by "make manifests".
---
# Source: cronjob-exporter/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "cronjob-exporter"
  namespace: "cronjob-exporter"
  labels:
    app.kubernetes.io/instance: cronjob-exporter
    app.kubernetes.io/name: cronjob-exporter
    app.kubernetes.io/version: 0.2.0

---
# Source: cronjob-exporter/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "cronjob-exporter:cronjob-exporter"
  labels:
    app.kubernetes.io/instance: cronjob-exporter
    app.kubernetes.io/name: cronjob-exporter
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
---
# Source: cronjob-exporter/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "cronjob-exporter:cronjob-exporter"
  labels:
    app.kubernetes.io/instance: cronjob-exporter
    app.kubernetes.io/name: cronjob-exporter
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cronjob-exporter:cronjob-exporter
subjects:
  - kind: ServiceAccount
    name: "cronjob-exporter"
    namespace: "cronjob-exporter"
---
# Source: cronjob-exporter/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "cronjob-exporter-state"
  namespace: "cronjob-exporter"
  labels:
    app.kubernetes.io/instance: cronjob-exporter
    app.kubernetes.io/name: cronjob-exporter
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, patch]
    resourceNames:
      - cronjob-exporter-state
      - cronjob-exporter-state-0
      - cronjob-exporter-state-1
      - cronjob-exporter-state-2
      - cronjob-exporter-state-3
      - cronjob-exporter-state-4
      - cronjob-exporter-state-5
      - cronjob-exporter-state-6
      - cronjob-exporter-state-7
      - cronjob-exporter-state-8
      - cronjob-exporter-state-9
      - cronjob-exporter-state-10
      - cronjob-exporter-state-11
      - cronjob-exporter-state-12
      - cronjob-exporter-state-13
      - cronjob-exporter-state-14
      - cronjob-exporter-state-15
      - cronjob-exporter-state-16
      - cronjob-exporter-state-17
      - cronjob-exporter-state-18
      - cronjob-exporter-state-19
      - cronjob-exporter-state-20
      - cronjob-exporter-state-21
      - cronjob-exporter-state-22
      - cronjob-exporter-state-23
      - cronjob-exporter-state-24
      - cronjob-exporter-state-25
      - cronjob-exporter-state-26
      - cronjob-exporter-state-27
      - cronjob-exporter-state-28
      - cronjob-exporter-state-29
      - cronjob-exporter-state-30
      - cronjob-exporter-state-31
---
# Source: cronjob-exporter/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "cronjob-exporter-state"
  namespace: "cronjob-exporter"
  labels:
    app.kubernetes.io/instance: cronjob-exporter
    app.kubernetes.io/name: cronjob-exporter
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cronjob-exporter-state
subjects:
  - kind: ServiceAccount
    name: "cronjob-exporter"
    namespace: "cronjob-exporter"

---
# Source: cronjob-exporter/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: "cronjob-exporter"
  namespace: "cronjob-exporter"
  labels:
    app.kubernetes.io/instance: cronjob-exporter
    app.kubernetes.io/name: cronjob-exporter
    app.kubernetes.io/version: 0.2.0
spec:
  selector:
    app.kubernetes.io/name: "cronjob-exporter"
    app.kubernetes.io/instance: "cronjob-exporter"
  ports:
    - name: http
      port: 9775
      targetPort: http

---
# Source: cronjob-exporter/templates/workload.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "cronjob-exporter"
  namespace: "cronjob-exporter"
  labels:
    app.kubernetes.io/instance: cronjob-exporter
    app.kubernetes.io/name: cronjob-exporter
    app.kubernetes.io/version: 0.2.0
spec:
  replicas: 1
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: "cronjob-exporter"
      app.kubernetes.io/instance: "cronjob-exporter"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: cronjob-exporter
        app.kubernetes.io/name: cronjob-exporter
      annotations:
        prometheus.io/port: "9775"
        prometheus.io/scheme: http
        prometheus.io/scrape: "true"
    spec:
      serviceAccountName: cronjob-exporter
      # A Service called cronjob-exporter would otherwise set variables with the prefix of the flags.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: exporter
          image: "cronjob-exporter:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --listen=:9775
            - --grace=60s
            - --start-timeout=15m
            - --log-format=text
            - --state-configmap=cronjob-exporter/cronjob-exporter-state
          ports:
            - name: http
              containerPort: 9775
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTP}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: HTTP}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
