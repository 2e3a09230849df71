{{- if .Values.daemonSet.enabled }}
{{- with .Values.serviceAccount }}
{{- if .create }}
{{- $metadata := include "gpumeter.metadata" (dict "root" $ "annotations" .annotations) | fromYaml }}
{{- $_ := set $metadata.metadata "name" (include "gpumeter.serviceAccount" $) }}
apiVersion: v1
kind: ServiceAccount
{{ toYaml $metadata }}
{{- end }}
{{- end }}
{{- if and (include "gpumeter.choices" . | fromYaml).api .Values.kubernetes.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "gpumeter.metadata" (dict "root" . "clusterWide" true) }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "gpumeter.metadata" (dict "root" . "clusterWide" true) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "gpumeter.clusterName" . | quote }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "gpumeter.serviceAccount" . | quote }}
    namespace: {{ include "gpumeter.namespace" . | quote }}
{{- end }}
{{- end }}
