{{- define "gpumeter.nodeSelector" -}}
{{ include "gpumeter.textMap" (merge (dict) (.Values.nodeSelector | default dict) (dict "kubernetes.io/os" "linux")) }}
{{- end }}

{{- define "gpumeter.affinity" -}}
{{- $affinity := deepCopy (.Values.affinity | default dict) }}
{{- if not $affinity.nodeAffinity }}
{{- /* The GPU Operator marks a node thus while it needs every handle on the driver closed. */}}
{{- $paused := list "paused-for-driver-upgrade" "paused-for-mig-change" }}
{{- $notPaused := dict "key" "nvidia.com/gpu.deploy.dcgm-exporter" "operator" "NotIn" "values" $paused }}
{{- $terms := list }}
{{- range $key, $value := include "gpumeter.textMap" .Values.gpuNodeLabels | fromYaml }}
{{- $equal := dict "key" $key "operator" "In" "values" (list $value) }}
{{- $match := ternary (dict "key" $key "operator" "Exists") $equal (eq $value "*") }}
{{- $terms = append $terms (dict "matchExpressions" (list $match $notPaused)) }}
{{- end }}
{{- if .Values.nodeSelector }}
{{- $terms = list (dict "matchExpressions" (list $notPaused)) }}
{{- else if not $terms }}
{{- fail "gpuNodeLabels is empty, so no node would run gpumeter: name a label there, or set nodeSelector" }}
{{- end }}
{{- $required := dict "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" $terms) }}
{{- $_ := set $affinity "nodeAffinity" $required }}
{{- end }}
{{- toYaml $affinity }}
{{- end }}

{{/* Takes `labels` and a nodeSelectorTerm, `term`. Prints nothing if they match. Gt, Lt and fields always do. */}}
{{- define "gpumeter.mismatch" -}}
{{- range .term.matchExpressions }}
{{- $exists := hasKey $.labels .key }}
{{- $in := and $exists (has (get $.labels .key) (.values | default list)) }}
{{- if get (dict "In" (not $in) "NotIn" $in "Exists" (not $exists) "DoesNotExist" $exists) .operator }}x{{ end }}
{{- end }}
{{- end }}

{{/* Takes `root` and `nodes`. Gives `labels`: those of the first node that the DaemonSet selects, if any does. */}}
{{- define "gpumeter.firstNode" -}}
{{- $selector := include "gpumeter.nodeSelector" .root | fromYaml }}
{{- $affinity := include "gpumeter.affinity" .root | fromYaml }}
{{- $terms := dig "nodeAffinity" "requiredDuringSchedulingIgnoredDuringExecution" "nodeSelectorTerms" (list dict) $affinity }}
{{- $found := dict }}
{{- range .nodes }}
{{- $labels := .metadata.labels | default dict }}
{{- $selected := not $found }}
{{- range $key, $value := $selector }}
{{- $selected = and $selected (eq (get $labels $key) $value) }}
{{- end }}
{{- range ternary $terms list $selected }}
{{- if not (include "gpumeter.mismatch" (dict "labels" $labels "term" .)) }}{{ $found = $labels }}{{ end }}
{{- end }}
{{- end }}
{{- toYaml (dict "labels" $found) }}
{{- end }}
