-- The filter by person now also ignores the tag of someone who signs in.
CREATE INDEX audit_log_by_person ON audit_log (lower(split_part(actor, ' (sso:', 1)), id);
DROP INDEX audit_log_by_any_case;
