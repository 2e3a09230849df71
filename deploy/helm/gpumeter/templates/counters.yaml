{{- if and .Values.customMetrics .Values.existingMetricsConfigMap.name }}
{{- fail "customMetrics and existingMetricsConfigMap.name both give the list of DCGM fields: set only one" }}
{{- end }}
{{- if and .Values.daemonSet.enabled (not .Values.existingMetricsConfigMap.name) }}
apiVersion: v1
kind: ConfigMap
{{ include "gpumeter.metadata" (dict "root" . "suffix" "-counters") }}
{{- /* A file that is not UTF-8, as Windows saves some, must reach the agent byte for byte. */}}
{{- if contains `\ufffd` (toJson .Values.customMetrics) }}
binaryData:
  metrics: {{ b64enc .Values.customMetrics }}
{{- else }}
data:
  {{- if .Values.customMetrics }}
  metrics: {{ toJson .Values.customMetrics }}
  {{- else }}
  metrics: |
    {{- .Files.Get "default-counters.csv" | trim | nindent 4 }}

    # What gpumeter serves beyond dcgm-exporter's default
    DCGM_FI_DEV_FB_TOTAL
    DCGM_FI_DEV_FAN_SPEED
    DCGM_FI_DEV_POWER_MGMT_LIMIT
    DCGM_FI_DEV_CLOCK_THROTTLE_REASONS
    DCGM_FI_DEV_ECC_DBE_VOL_TOTAL
    DCGM_FI_PROF_SM_ACTIVE
    DCGM_FI_PROF_SM_OCCUPANCY
    DCGM_FI_PROF_NVLINK_TX_BYTES
    DCGM_FI_PROF_NVLINK_RX_BYTES
  {{- end }}
{{- end }}
{{- end }}
