apiVersion: 1
providers:
  - name: gpumeter
    folder: gpumeter
    type: file
    options:
      path: /var/lib/grafana/dashboards/gpumeter
