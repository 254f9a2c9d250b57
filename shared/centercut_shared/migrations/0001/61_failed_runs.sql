-- Every scrape counts the last day's failed runs.
CREATE INDEX runs_failed ON runs (ended_at) WHERE status = 'failed';
