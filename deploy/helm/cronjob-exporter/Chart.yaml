apiVersion: v2
name: cronjob-exporter
description: Tells Prometheus whether each CronJob ran and succeeded when it should have, and if not, why.
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [cronjob, prometheus, exporter, monitoring]
