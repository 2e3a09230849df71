{{- if and .Values.daemonSet.enabled .Values.networkPolicy.enabled }}
{{- $is := include "gpumeter.choices" . | fromYaml }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "gpumeter.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels: {{- include "gpumeter.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: {{ $is.port }}}]
      from: {{- toYaml .Values.networkPolicy.from | nindent 8 }}
  {{- if $is.api }}
  # A policy cannot name the API server, only its usual ports. Some clouds give its address as a DNS name.
  egress:
    - ports: [{port: 443}, {port: 6443}, {port: 53}, {port: 53, protocol: UDP}]
  {{- end }}
{{- end }}
