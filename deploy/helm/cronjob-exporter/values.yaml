image:
  repository: cronjob-exporter
  # The chart's appVersion if empty.
  tag: ""
  # Such as sha256:..., which then decides what is pulled.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
nameOverride: ""
fullnameOverride: ""
# Where the exporter runs, if not in the release's namespace.
namespaceOverride: ""
# For every object, and the Pods.
commonLabels: {}

# Namespaces to watch. If any are listed, the exporter gets Roles there and no ClusterRole.
namespaces: []
# A label selector for CronJobs, such as team=billing.
selector: ""
# Labels that alerts carry as label_<name>, for routing: the CronJob's, else an override's, else its Namespace's.
copyLabels: []
# Settings and labels for CronJobs that you cannot annotate. A change needs no restart.
overrides: []
#  - match: {namespace: "vendor-*", name: cleanup, selector: app=tracker}
#    settings: {severity: critical, max-duration: 2h}
#    labels: {team: platform}
grace: 60s
startTimeout: 15m
# kube-controller-manager's zone, for CronJobs that name none. Inferred if empty.
controllerTimeZone: ""
# Names this cluster on the page and in its JSON.
clusterName: ""
# Where people reach the page, for links in alerts and dashboards. The first host of ingress or httpRoute if empty.
externalUrl: ""
# Links each run to your log store. It may hold {namespace}, {cronjob}, {job}, {from} and {to}.
logsUrl: ""
# Days of daily counts to keep, up to 400. 100 if empty.
historyDays:
# One log line for each slot or run that is settled.
runLog: true
# text or json.
logFormat: text
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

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
  # Namespaces give settings and labels to their CronJobs.
  namespaces: true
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
# The page has no login of its own, and shows every CronJob. docs/install.md puts it behind one.
ingress:
  enabled: false
  ingressClassName: ""
  labels: {}
  annotations: {}
  hosts: []
  # As in an Ingress. With any, links use https.
  tls: []
httpRoute:
  enabled: false
  labels: {}
  annotations: {}
  parentRefs: []
  # Links use https.
  hostnames: []
  filters: []

# prometheus.io annotations on the Pods, unless there is a ServiceMonitor.
scrapeAnnotations: true
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # Prometheus' own if empty.
  scrapeTimeout: ""
  # How Prometheus checks the certificate, with tls.
  tlsConfig: {}
  # With auth, the token to send, such as {credentials: {name: SECRET, key: token}}.
  # If empty, Prometheus sends its own with bearerTokenFile, which OpenShift refuses.
  authorization: {}
  # For a cluster label, say.
  relabelings: []
  metricRelabelings: []
prometheusRule:
  enabled: false
  labels: {}
  # Where your readers find a copy of docs/runbook.md. Without it, an alert links only to its CronJob's runbook-url.
  runbookUrl: ""
  # The label that tells clusters apart, where one store holds several.
  clusterLabel: cluster
  # More labels that your scrape gives the exporter's Pods, to keep off the alerts of CronJobs.
  targetLabels: []
  # By name, such as CronJobFlaky: {enabled: false}, or CronJobStuck: {severity: info, for: 10m, labels: {queue: ops}}.
  alerts: {}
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
    memory: 64Mi
  limits:
    memory: 256Mi
# The image runs as 65532. No user is fixed here, since OpenShift picks one.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
containerSecurityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
