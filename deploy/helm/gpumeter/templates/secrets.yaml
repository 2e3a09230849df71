{{- $is := include "gpumeter.choices" . | fromYaml }}
{{- if and .Values.daemonSet.enabled (or $is.tls $is.passwords) }}
apiVersion: v1
kind: Secret
{{ include "gpumeter.metadata" (dict "root" . "suffix" "-web-config") }}
data:
  web-config.yaml: {{ include "gpumeter.webConfig" . | b64enc }}
  {{- if and $is.passwords (or $is.serviceMonitor $is.podMonitor $is.podMonitoring) }}
  username: {{ include "gpumeter.scrapeUser" . | b64enc }}
  password: {{ get .Values.basicAuth.users (include "gpumeter.scrapeUser" .) | b64enc }}
  {{- end }}
{{- if and $is.tls (not .Values.tlsServerConfig.existingSecret) }}
---
apiVersion: v1
kind: Secret
{{ include "gpumeter.metadata" (dict "root" . "suffix" "-tls") }}
data: {{- include "gpumeter.certificate" . | nindent 2 }}
{{- end }}
{{- end }}
