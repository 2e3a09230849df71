{{- $is := include "gpumeter.choices" . | fromYaml }}
{{- if and .Values.daemonSet.enabled $is.podMonitoring }}
{{- $login := include "gpumeter.credentials" . | fromYaml }}
{{- with .Values.podMonitoring }}
{{- $clusterWide := eq .kind "ClusterPodMonitoring" }}
{{- $where := ternary (dict "namespace" (include "gpumeter.namespace" $)) dict $clusterWide }}
apiVersion: monitoring.googleapis.com/v1
kind: {{ .kind }}
{{ include "gpumeter.metadata" (dict "root" $ "clusterWide" $clusterWide "labels" .additionalLabels) }}
spec:
  selector:
    matchLabels: {{- include "gpumeter.selector" $ | nindent 6 }}
  # Without the default pod, namespace and container, those of a GPU's holder arrive under their own names.
  targetLabels:
    metadata: [node]
  endpoints:
    - port: metrics
      path: /metrics
      scheme: {{ $is.scheme }}
      interval: {{ .interval }}
      {{- with .metricRelabeling }}
      metricRelabeling: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if $is.passwords }}
      basicAuth:
        username: {{ include "gpumeter.scrapeUser" $ | toJson }}
        password: {secret: {{ merge $login.password $where | toJson }}}
      {{- end }}
      {{- if .tls }}
      tls: {{- toYaml .tls | nindent 8 }}
      {{- else if $is.tls }}
      tls:
        serverName: {{ $login.serverName }}
        {{- range $name, $secret := pick $login "ca" "cert" "key" }}
        {{ $name }}: {secret: {{ merge $secret $where | toJson }}}
        {{- end }}
      {{- end }}
{{- end }}
{{- end }}
