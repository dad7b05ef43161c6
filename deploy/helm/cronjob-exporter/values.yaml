image:
  repository: cronjob-exporter
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
fullnameOverride: ""

# Namespaces to watch. If any are listed, the exporter gets Roles there and no ClusterRole.
namespaces: []
# A label selector for CronJobs, such as team=billing.
selector: ""
# CronJob labels that alerts carry as label_<name>, for routing.
copyLabels: []
grace: 60s
startTimeout: 15m
# kube-controller-manager's zone, for CronJobs that name none. Inferred if empty.
controllerTimeZone: ""
# text or json.
logFormat: text
extraArgs: []

# Each replica sees everything. More than one adds a disruption budget.
replicas: 1
# More than one gives a StatefulSet whose Pods divide the namespaces between them.
shards: 1

# Keeps what the cluster forgets in ConfigMaps that the exporter makes in its own namespace.
checkpoint:
  enabled: true

rbac:
  create: true
  # Pods and Events give the causes. Everything else works without them.
  pods: true
  events: true
serviceAccount:
  create: true
  # The release's full name if empty.
  name: ""
  annotations: {}

tls:
  # A Secret of type kubernetes.io/tls. A renewed certificate is used without a restart.
  secretName: ""
auth:
  # Lets in only tokens that may get the URL /metrics. Needs tls.
  enabled: false
  # RBAC subjects to give that right, such as Prometheus' ServiceAccount.
  readers: []

service:
  port: 9775
  annotations: {}
# prometheus.io annotations on the Pods, unless there is a ServiceMonitor.
scrapeAnnotations: true
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # How Prometheus checks the certificate, with tls.
  tlsConfig: {}
  # For a cluster label, say.
  relabelings: []
prometheusRule:
  enabled: false
  labels: {}
  # Where your readers find docs/runbook.md.
  runbookUrl: docs/runbook.md
dashboards:
  enabled: false
  # What Grafana's sidecar looks for.
  labels:
    grafana_dashboard: "1"
  annotations: {}
networkPolicy:
  enabled: false
  # Peers that may reach the exporter's port. Any, if empty.
  from: []

# Measured at 10,000 CronJobs; see docs/performance.md. Past 50,000 raise the limit, or add shards.
resources:
  requests:
    cpu: 10m
    memory: 48Mi
  limits:
    memory: 256Mi
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
