"""The calls under /executions. They stand above runs, since a start may set those going."""
