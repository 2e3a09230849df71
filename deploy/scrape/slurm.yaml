# Slurm's GPU nodes, from a file beside this one. Prometheus rereads it when it changes, so cron may run:
#   sinfo -hN -o '%n %G' | awk '/gpu/ && !seen[$1]++ { print "- targets: [\"" $1 ":9400\"]" }' >gpumeter-nodes.yaml
scrape_configs:
  - job_name: gpumeter
    scrape_interval: 15s
    file_sd_configs:
      - files: [gpumeter-nodes.yaml]
    relabel_configs:
      - source_labels: [__address__]
        regex: "([^:]+):[0-9]+"
        target_label: node
