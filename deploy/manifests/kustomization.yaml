apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - cronjob-exporter.yaml
images:
  - name: cronjob-exporter
    # The image that you built and pushed.
    newName: cronjob-exporter
