# A manifest with several risks. Try it:
#   cronjob-exporter check -f examples/risky.yaml
apiVersion: batch/v1
kind: CronJob
metadata:
  name: crunch
  annotations:
    cronjob-exporter/max-duraton: 48h
spec:
  schedule: "30 2 * * 0"
  timeZone: Europe/Berlin
  jobTemplate:
    spec:
      activeDeadlineSeconds: 180000
      template:
        spec:
          restartPolicy: Never
          affinity:
            podAffinity:
              preferredDuringSchedulingIgnoredDuringExecution:
                - weight: 100
                  podAffinityTerm:
                    topologyKey: kubernetes.io/os
                    namespaces: [all]
                    labelSelector: {}
          containers:
            - name: main
              image: busybox
