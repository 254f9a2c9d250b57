"""Which payment a row is: the one comparison that every registration passes.

Read `admission` first: it says what is refused. It rests on `comparison`, which pairs rows with records.
"""
