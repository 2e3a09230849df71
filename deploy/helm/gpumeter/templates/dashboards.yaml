{{- with .Values.dashboards }}
{{- if .enabled }}
{{- range $path, $_ := $.Files.Glob "dashboards/*.json" }}
{{- $name := base $path | trimSuffix ".json" }}
{{- $own := pick $.Values.dashboards "namespace" "labels" "annotations" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "gpumeter.metadata" (merge (dict "root" $ "suffix" (print "-dashboard-" $name)) $own) }}
data:
  gpumeter-{{ $name }}.json: | {{- $.Files.Get $path | trim | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
