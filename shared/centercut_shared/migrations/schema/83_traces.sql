-- The trace of whoever last started or resumed an acceptance. Its executions are spans under that.
CREATE TABLE traces (
    acceptance_id bigint PRIMARY KEY REFERENCES acceptances,
    traceparent text NOT NULL
);
