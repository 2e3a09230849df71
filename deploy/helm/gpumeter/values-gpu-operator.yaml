# Dashboards and alerts alone, beside a GPU Operator that runs gpumeter's image (deploy/gpu-operator/values.yaml).
daemonSet:
  enabled: false
prometheusRule:
  enabled: auto
