# Model-written. What the page must show beyond examples/cluster.yaml, as of 2027-01-12T10:30:00Z.
apiVersion: v1
kind: List
items:
  # Its newest run started three hours late.
  - apiVersion: batch/v1
    kind: CronJob
    metadata:
      name: reconcile-customer-subscriptions
      namespace: billing
      uid: reconcile
      creationTimestamp: "2026-06-01T09:00:00Z"
      labels: {team: billing}
    spec: {schedule: "0 5 * * *", timeZone: Europe/Paris}
    status: {lastScheduleTime: "2027-01-12T04:00:00Z", lastSuccessfulTime: "2027-01-12T07:20:05Z"}
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: reconcile-customer-subscriptions-29995440
      namespace: billing
      uid: reconcile-run
      creationTimestamp: "2027-01-12T07:00:05Z"
      ownerReferences: [{kind: CronJob, name: reconcile-customer-subscriptions, uid: reconcile}]
    status:
      startTime: "2027-01-12T07:00:05Z"
      completionTime: "2027-01-12T07:20:05Z"
      succeeded: 1
      conditions: [{type: Complete, status: "True", lastTransitionTime: "2027-01-12T07:20:05Z"}]

  # Suspended, while a run hangs.
  - apiVersion: batch/v1
    kind: CronJob
    metadata:
      name: purge
      namespace: ops
      uid: purge
      creationTimestamp: "2026-06-01T09:00:00Z"
      labels: {team: platform}
      annotations: {cronjob-exporter/max-duration: 1h}
    spec: {schedule: "0 6 * * *", suspend: true}
    status: {lastScheduleTime: "2027-01-12T06:00:00Z"}
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: purge-29995560
      namespace: ops
      uid: purge-run
      creationTimestamp: "2027-01-12T06:00:00Z"
      ownerReferences: [{kind: CronJob, name: purge, uid: purge}]
    status:
      startTime: "2027-01-12T06:00:00Z"
      active: 1
