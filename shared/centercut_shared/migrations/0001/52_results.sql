-- Every scrape counts executions by status. The rows hold whole plans; this index takes a few bytes each.
CREATE INDEX executions_by_status ON executions (status);
