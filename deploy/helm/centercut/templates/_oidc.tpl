{{/* [$, service]. Nodes hear from the root token alone, and only Web Admin needs the client's secret. */}}
{{- define "centercut.oidcEnv" -}}
{{- $oidc := (first .).Values.oidc }}
{{- if and $oidc.issuer (ne (last .) "processing-service") }}
{{- $_ := required "oidc.issuer needs oidc.clientId or oidc.audience." (default $oidc.clientId $oidc.audience) }}
{{- $roles := list }}
{{- range $group, $given := $oidc.roles }}
{{- range $role := ternary $given (list $given) (kindIs "slice" $given) }}
{{- $roles = append $roles (printf "%s=%s" $group $role) }}
{{- end }}
{{- end }}
{{- $env := dict "ISSUER" $oidc.issuer "CLIENT_ID" $oidc.clientId "AUDIENCE" $oidc.audience "ROLES" (join "," $roles) }}
{{- $more := dict "GROUPS_CLAIM" $oidc.groupsClaim "SCOPES" $oidc.scopes "SESSION_HOURS" (toString $oidc.sessionHours) }}
{{- $rare := dict "GROUPS_SEPARATOR" ($oidc.groupsSeparator | default "") "CA_FILE" ($oidc.caFile | default "") }}
{{- range $name, $value := merge $env $more $rare }}
- {name: CENTERCUT_OIDC_{{ $name }}, value: {{ $value | replace "$" "$$" | quote }}}
{{- end }}
{{- if and $oidc.existingSecret (eq (last .) "web-admin") }}
- {name: CENTERCUT_OIDC_CLIENT_SECRET, valueFrom: {{ include "centercut.secretRef" (list (first .) $oidc "") }}}
{{- end }}
{{- end }}
{{- end }}
