# What `kubectl get cronjobs,jobs,pods,events -A -o yaml` might print, cut down. Try it:
#   cronjob-exporter status -f examples/cluster.yaml --at 2027-01-12T10:30:00Z
apiVersion: v1
kind: List
items:
  # Healthy, though it keeps no Jobs.
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: backup, namespace: data, uid: backup, creationTimestamp: "2026-06-01T09:00:00Z"}
    spec:
      schedule: "30 4 * * 1-5"
      timeZone: Europe/Paris
      successfulJobsHistoryLimit: 0
    status: {lastScheduleTime: "2027-01-12T03:30:00Z", lastSuccessfulTime: "2027-01-12T03:41:10Z"}

  # Ran out of memory.
  - apiVersion: batch/v1
    kind: CronJob
    metadata:
      name: invoices
      namespace: billing
      uid: invoices
      creationTimestamp: "2026-06-01T09:00:00Z"
      labels: {team: billing}
      annotations:
        cronjob-exporter/severity: critical
    spec:
      schedule: "0 6 * * *"
    status: {lastScheduleTime: "2027-01-12T06:00:00Z", lastSuccessfulTime: "2027-01-11T06:12:00Z"}
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: invoices-29995560
      namespace: billing
      uid: invoices-run
      creationTimestamp: "2027-01-12T06:00:00Z"
      ownerReferences: [{kind: CronJob, name: invoices, uid: invoices}]
    status:
      startTime: "2027-01-12T06:00:00Z"
      failed: 1
      conditions:
        - {type: Failed, status: "True", reason: BackoffLimitExceeded, lastTransitionTime: "2027-01-12T06:04:31Z"}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: invoices-29995560-x7k2p
      namespace: billing
      ownerReferences: [{kind: Job, name: invoices-29995560, uid: invoices-run}]
    status:
      phase: Failed
      containerStatuses:
        - name: main
          state:
            terminated: {exitCode: 137, reason: OOMKilled}

  # A quota refuses its Jobs.
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: reindex, namespace: search, uid: reindex, creationTimestamp: "2026-06-01T09:00:00Z"}
    spec:
      schedule: "0 * * * *"
    status: {lastScheduleTime: "2027-01-12T06:00:00Z", lastSuccessfulTime: "2027-01-12T06:03:00Z"}
  - apiVersion: v1
    kind: Event
    metadata: {name: reindex.1, namespace: search}
    involvedObject: {kind: CronJob, name: reindex, uid: reindex}
    type: Warning
    reason: FailedCreate
    message: 'Error creating job: jobs.batch "reindex-29995800" is forbidden: exceeded quota: batch'
    lastTimestamp: "2027-01-12T10:25:00Z"

  # No node fits its Pod.
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: train, namespace: data, uid: train, creationTimestamp: "2026-06-01T09:00:00Z"}
    spec:
      schedule: "0 9 * * 2"
      concurrencyPolicy: Forbid
    status: {lastScheduleTime: "2027-01-12T09:00:00Z", lastSuccessfulTime: "2027-01-05T09:50:00Z"}
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-29995740
      namespace: data
      uid: train-run
      creationTimestamp: "2027-01-12T09:00:00Z"
      ownerReferences: [{kind: CronJob, name: train, uid: train}]
    status: {startTime: "2027-01-12T09:00:00Z", active: 1}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-29995740-b4n9d
      namespace: data
      creationTimestamp: "2027-01-12T09:00:00Z"
      ownerReferences: [{kind: Job, name: train-29995740, uid: train-run}]
    status:
      phase: Pending
      conditions:
        - type: PodScheduled
          status: "False"
          reason: Unschedulable
          message: "0/12 nodes are available: 12 Insufficient nvidia.com/gpu."
