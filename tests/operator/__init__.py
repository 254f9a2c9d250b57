"""An operator who trusts centercut, makes ordinary mistakes, and follows any remedy that is offered.

`office.py` is what the operator and the test know. Each kind of step has a file, such as `repairs.py`,
and `promises.py` has what is checked after each of them. `run.py` plays one seed.
"""
