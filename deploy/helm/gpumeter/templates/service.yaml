{{- if and .Values.daemonSet.enabled .Values.service.enable }}
{{- with .Values.service }}
apiVersion: v1
kind: Service
{{ include "gpumeter.metadata" (dict "root" $ "annotations" .annotations) }}
spec:
  type: {{ .type }}
  {{- with .clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  {{- with .internalTrafficPolicy }}
  internalTrafficPolicy: {{ . }}
  {{- end }}
  {{- with .loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{- toYaml . | nindent 4 }}
  {{- end }}
  selector: {{- include "gpumeter.selector" $ | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .port }}, targetPort: metrics}
{{- end }}
{{- end }}
