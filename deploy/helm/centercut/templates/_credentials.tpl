{{- define "centercut.bundlesPostgresql" -}}
{{- if not (or .Values.externalDatabase.url .Values.externalDatabase.existingSecret) }}true{{ end }}
{{- end }}

{{/*
The data of the chart's own Secret. Nothing is generated: a tool that renders without the cluster,
as Argo CD does, would get new credentials at each sync. An upgrade that names none keeps the old ones.
*/}}
{{- define "centercut.credentials" -}}
{{- $old := (lookup "v1" "Secret" .Release.Namespace (include "centercut.name" .)).data | default dict }}
{{- $data := dict }}
{{- if not .Values.auth.existingSecret }}
{{- $token := .Values.auth.token | b64enc | default $old.token }}
{{- $_ := set $data "token" (required "Set auth.token or auth.existingSecret: there is no default token." $token) }}
{{- end }}
{{- if .Values.externalDatabase.url }}
{{- $_ := set $data "database-url" (b64enc .Values.externalDatabase.url) }}
{{- end }}
{{- if and (include "centercut.bundlesPostgresql" .) (not .Values.postgresql.existingSecret) }}
{{- $kept := get $old "postgresql-password" }}
{{- $password := .Values.postgresql.password | b64enc | default $kept }}
{{- if and $kept (ne $kept $password) }}
{{- fail "postgresql.password is not the one that the database was made with. Leave it out to keep that one." }}
{{- end }}
{{- $missing := "Set postgresql.password or postgresql.existingSecret, or give an externalDatabase: there is no default password." }}
{{- $_ := set $data "postgresql-password" (required $missing $password) }}
{{- end }}
{{- toYaml $data }}
{{- end }}

{{/* [$, a section of the values, its key in the chart's own Secret] */}}
{{- define "centercut.secretRef" -}}
{{- $section := index . 1 }}
{{- $ref := dict "name" (include "centercut.name" (first .)) "key" (last .) }}
{{- if $section.existingSecret }}
{{- $ref = dict "name" $section.existingSecret "key" $section.existingSecretKey }}
{{- end }}
{{- toJson (dict "secretKeyRef" $ref) }}
{{- end }}

{{- define "centercut.clientEnv" -}}
- {name: CENTERCUT_URL, value: {{ include "centercut.url" . | quote }}}
- {name: CENTERCUT_TOKEN, valueFrom: {{ include "centercut.secretRef" (list . .Values.auth "token") }}}
{{- end }}

{{- define "centercut.databaseEnv" -}}
{{- if include "centercut.bundlesPostgresql" . -}}
- {name: CENTERCUT_DATABASE_URL, value: "postgresql://centercut@{{ include "centercut.name" . }}-postgresql/centercut"}
{{- /* Apart from the URL, so that the password may hold any character. */}}
- {name: PGPASSWORD, valueFrom: {{ include "centercut.secretRef" (list . .Values.postgresql "postgresql-password") }}}
{{- else -}}
- {name: CENTERCUT_DATABASE_URL, valueFrom: {{ include "centercut.secretRef" (list . .Values.externalDatabase "database-url") }}}
{{- end }}
{{- end }}
