apiVersion: v1
kind: Namespace
metadata:
  name: cronjob-exporter
  labels:
    pod-security.kubernetes.io/enforce: restricted
