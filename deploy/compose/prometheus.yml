global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [gpumeter.rules.yaml]
scrape_configs:
  - job_name: gpumeter
    static_configs:
      - targets: ["gpumeter:9400"]
