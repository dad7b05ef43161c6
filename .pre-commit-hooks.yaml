# Both check the whole repository, since a patch can be judged only beside its base.
- id: cronjob-check
  name: Check CronJobs
  description: Finds mistakes in Kubernetes CronJob manifests. Builds cronjob-exporter with cargo.
  language: rust
  entry: cronjob-exporter check
  args: [--file=.]
  files: \.(ya?ml|json)$
  pass_filenames: false

- id: cronjob-check-system
  name: Check CronJobs
  description: Finds mistakes in Kubernetes CronJob manifests, with the cronjob-exporter that is on the path.
  language: system
  entry: cronjob-exporter check
  args: [--file=.]
  files: \.(ya?ml|json)$
  pass_filenames: false
