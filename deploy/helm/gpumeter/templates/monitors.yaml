{{- /* Takes `root` and the values of a ServiceMonitor or PodMonitor, `monitor`. */}}
{{- define "gpumeter.endpoint" -}}
{{- $is := include "gpumeter.choices" .root | fromYaml }}
{{- $login := include "gpumeter.credentials" .root | fromYaml -}}
port: metrics
path: /metrics
scheme: {{ $is.scheme }}
interval: {{ .monitor.interval }}
{{- with .monitor.scrapeTimeout }}
scrapeTimeout: {{ . }}
{{- end }}
honorLabels: {{ .monitor.honorLabels }}
relabelings:
  # These name a GPU's holder. From the target they would hide it, or put the agent's own pod on a free GPU.
  - {action: labeldrop, regex: pod|namespace|container}
  # A pod's address changes with each upgrade, which would start every series anew.
  - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
  - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
  {{- with .monitor.relabelings }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- with .monitor.metricRelabelings }}
metricRelabelings: {{- toYaml . | nindent 2 }}
{{- end }}
{{- if $is.passwords }}
basicAuth: {{- pick $login "username" "password" | toYaml | nindent 2 }}
{{- end }}
{{- if .monitor.tlsConfig }}
tlsConfig: {{- toYaml .monitor.tlsConfig | nindent 2 }}
{{- else if $is.tls }}
tlsConfig:
  serverName: {{ $login.serverName }}
  {{- range $name, $secret := pick $login "ca" "cert" }}
  {{ $name }}: {secret: {{ toJson $secret }}}
  {{- end }}
  {{- with $login.key }}
  keySecret: {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}

{{- $is := include "gpumeter.choices" . | fromYaml }}
{{- if and .Values.daemonSet.enabled (or $is.serviceMonitor $is.podMonitor) }}
{{- if and $is.serviceMonitor $is.podMonitor }}
{{- fail "serviceMonitor and podMonitor together would count every GPU twice: enable only one" }}
{{- else if and $is.serviceMonitor (not .Values.service.enable) }}
{{- fail "serviceMonitor needs the Service: set service.enable, or use podMonitor" }}
{{- end }}
{{- $monitor := ternary .Values.serviceMonitor .Values.podMonitor $is.serviceMonitor }}
apiVersion: {{ $monitor.apiVersion }}
kind: {{ ternary "ServiceMonitor" "PodMonitor" $is.serviceMonitor }}
{{ include "gpumeter.metadata" (dict "root" . "labels" $monitor.additionalLabels) }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "gpumeter.selector" . | nindent 6 }}
  {{ ternary "endpoints" "podMetricsEndpoints" $is.serviceMonitor }}:
    - {{ include "gpumeter.endpoint" (dict "root" . "monitor" $monitor) | indent 6 | trim }}
{{- end }}
