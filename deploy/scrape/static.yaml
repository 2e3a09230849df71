# Hosts that you list.
scrape_configs:
  - job_name: gpumeter
    scrape_interval: 15s
    static_configs:
      - targets: ["localhost:9400"]
