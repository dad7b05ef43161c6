apiVersion: v2
name: cronjob-exporter
description: Tells Prometheus whether each CronJob ran and succeeded when it should have, and if not, why.
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [cronjob, prometheus, exporter, monitoring]
