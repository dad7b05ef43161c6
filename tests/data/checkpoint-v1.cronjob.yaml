# The CronJob that checkpoint-v1 is about. It keeps no Jobs, so all else must come from the checkpoint.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
  uid: 5d0c7f0e-3a51-4f0b-9b3e-6a1d2c4e8f10
  generation: 1
  creationTimestamp: "2027-01-11T20:59:59Z"
spec:
  schedule: "0 * * * *"
