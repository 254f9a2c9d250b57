"""The life of an execution. No other code writes its status, its cause or its reason.

- `moves` has the table of statuses and the one function that applies it; `locks` come first.
- `starting` and `control` are the actions: start and resume; stop and cancel.
- `obstacles` says what forbids an action now, such as an `approval`, or the `holds` after a lost commit.
- `hours` says when a job may send, by its calendar, its cut-off and its window.
- `remedies` asks the same questions to say what a person can do next.
- `runs` has the like for a run of a chain, batch job or job.
"""
