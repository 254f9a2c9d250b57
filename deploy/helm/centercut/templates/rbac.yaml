{{/* [$, service, the namespace in which it acts, rules] */}}
{{- define "centercut.account" -}}
{{- $ := first . }}
{{- $service := index . 1 }}
{{- $name := printf "%s-%s" (include "centercut.name" $) $service }}
{{- $metadata := include "centercut.metadata" (list $ $service) | fromYaml -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
automountServiceAccountToken: false
{{- if ne (index . 2) $.Release.Namespace }}
{{- /* Releases of one name in several namespaces may share that namespace. */}}
{{- $_ := set $metadata "name" (printf "%s.%s" $name $.Release.Namespace) }}
{{- $_ := set $metadata "namespace" (index . 2) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $metadata }}
rules:
  {{- include (last .) $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $metadata.name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}]
{{- end }}

{{- define "centercut.watchPods" -}}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
{{- end }}

{{- define "centercut.runJobs" -}}
- {apiGroups: [batch], resources: [jobs], verbs: [create, get, delete]}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
{{- end }}

{{- include "centercut.account" (list . "server-mgmt" .Release.Namespace "centercut.watchPods") }}
{{- if .Values.batchJobs.kubernetes.enabled }}
---
{{ include "centercut.account" (list . "main-service" (include "centercut.jobNamespace" .) "centercut.runJobs") }}
{{- end }}
