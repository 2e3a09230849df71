# The chart's pods, by their prometheus.io annotations. Prometheus must be allowed to list and watch pods.
# Leave this out if another job already scrapes all annotated pods, or each GPU counts twice.
scrape_configs:
  - job_name: gpumeter
    scrape_interval: 15s
    honor_labels: true
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - role: pod
            label: app.kubernetes.io/name=gpumeter
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_annotation_prometheus_io_scrape, __meta_kubernetes_pod_container_port_name]
        regex: true;metrics
      - source_labels: [__meta_kubernetes_pod_annotation_prometheus_io_scheme]
        regex: (https?)
        target_label: __scheme__
      - source_labels: [__meta_kubernetes_pod_annotation_prometheus_io_scrape_interval]
        regex: (.+)
        target_label: __scrape_interval__
      # The timeout may not be longer than the interval.
      - source_labels: [__scrape_interval__]
        target_label: __scrape_timeout__
      # A pod's address changes with each upgrade, which would start every series anew.
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: node
