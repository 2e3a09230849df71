apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus # the alerts refer to it
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
    isDefault: true
    jsonData:
      httpMethod: POST
      timeInterval: 15s # the scrape interval; rates need it to be no shorter than the real one
