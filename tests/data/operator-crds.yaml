# The fields that the chart uses of the Prometheus Operator's and Google Managed Prometheus's resources. A real API
# server checks the chart's objects against these, and refuses any field that is not here.
shapes:
  - &text {type: string}
  - &duration {type: string, pattern: "^([0-9]+(ms|s|m|h|d))+$"}
  - &texts {type: array, items: *text}
  - &map {type: object, additionalProperties: *text}
  - &selector {type: object, properties: {matchLabels: *map}}
  - &key {type: object, required: [name, key], properties: {name: *text, key: *text}}
  - &secret {type: object, properties: {secret: *key}}
  - &relabelings
    type: array
    items:
      type: object
      properties:
        action: {type: string, enum: [replace, keep, drop, labeldrop, labelkeep]}
        regex: *text
        sourceLabels: *texts
        targetLabel: *text
  - &endpoints
    type: array
    items:
      type: object
      properties:
        port: *text
        path: *text
        scheme: &scheme {type: string, enum: [http, https]}
        interval: *duration
        scrapeTimeout: *duration
        honorLabels: {type: boolean}
        relabelings: *relabelings
        metricRelabelings: *relabelings
        basicAuth: {type: object, properties: {username: *key, password: *key}}
        tlsConfig: {type: object, properties: {serverName: *text, ca: *secret, cert: *secret, keySecret: *key}}
  - &googleSecret
    type: object
    properties:
      secret: {type: object, required: [name, key], properties: {name: *text, key: *text, namespace: *text}}
  - &google
    required: [selector, endpoints]
    properties:
      selector: *selector
      targetLabels: {type: object, properties: {metadata: {type: array, items: {type: string, enum: [node, pod]}}}}
      endpoints:
        type: array
        items:
          type: object
          required: [port, interval]
          properties:
            port: *text
            path: *text
            scheme: *scheme
            interval: *duration
            metricRelabeling: *relabelings
            basicAuth: {type: object, properties: {username: *text, password: *googleSecret}}
            tls:
              type: object
              properties: {serverName: *text, ca: *googleSecret, cert: *googleSecret, key: *googleSecret}

monitoring.coreos.com:
  ServiceMonitor:
    required: [selector, endpoints]
    properties: {jobLabel: *text, selector: *selector, endpoints: *endpoints}
  PodMonitor:
    required: [selector]
    properties: {jobLabel: *text, selector: *selector, podMetricsEndpoints: *endpoints}
  PrometheusRule:
    properties:
      groups:
        type: array
        items:
          type: object
          required: [name]
          properties:
            name: *text
            interval: *duration
            rules:
              type: array
              items:
                type: object
                required: [expr]
                properties: {alert: *text, record: *text, expr: *text, for: *duration, labels: *map, annotations: *map}
monitoring.googleapis.com:
  PodMonitoring: *google
  ClusterPodMonitoring: *google
