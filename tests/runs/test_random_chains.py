"""Random nested chains on the real system, against a model that is simple enough to read."""

import itertools
from dataclasses import dataclass, field

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.runs.flows import Flows

FATES = st.sampled_from(["good", "good", "good", "mended", "skipped", "allowed"])


def sequences(steps):
    return st.lists(steps, min_size=1, max_size=3)


STEPS = st.recursive(
    FATES,
    lambda steps: (
        st.tuples(st.just("split"), sequences(sequences(steps)))
        | st.tuples(st.just("chain"), sequences(steps))
    ),
    max_leaves=8,
)


@dataclass
class Model:
    """Defines the chain, and notes for each script the ones that must have ended before it begins."""

    flows: Flows
    script: str
    fates: dict = field(default_factory=dict)
    before: dict = field(default_factory=dict)
    numbers: itertools.count = field(default_factory=itertools.count)

    def sequence(self, steps, before):
        documents = []
        for step in steps:
            document, before = self.step(step, before)
            documents.append(document)
        return documents, before

    def step(self, step, before):
        name = f"s{next(self.numbers)}"
        match step:
            case ("split", branches):
                documents, ends = zip(*(self.sequence(branch, before) for branch in branches), strict=True)
                return {"split": documents}, set().union(*ends)
            case ("chain", steps):
                documents, end = self.sequence(steps, before)
                return self.flows.chain(name, *documents), end
        self.fates[name], self.before[name] = step, before
        if step != "good":
            self.flows.spoil(name)
        return {"run": self.script, "params": {"tag": name}, "allow_errors": step == "allowed"}, before | {
            name
        }


@settings(max_examples=12)
@given(st.lists(STEPS, min_size=2, max_size=4))
def test_a_random_chain_runs_what_the_model_says_in_an_order_that_it_allows(system, steps):
    flows = Flows(system)
    model = Model(flows, flows.step("script"))
    chain = flows.chain("top", *model.sequence(steps, set())[0], on_failure=flows.step("alarm"))
    obstacles = {name for name, fate in model.fates.items() if fate in ("mended", "skipped")}
    run, passed, seen = flows.run(chain), set(), 0

    while True:
        reached = {name for name in model.fates.keys() - passed if not model.before[name] & obstacles}
        failed = reached & obstacles
        assert sorted(flows.begun()[seen:]) == sorted([*reached, *["alarm"] * bool(failed)])
        assert run["status"] == ("failed" if failed else "succeeded")
        if not failed:
            break
        to_skip = {name for name in failed if model.fates[name] == "skipped"}
        for name in failed - to_skip:
            flows.mend(name)
        passed, obstacles, seen = (
            passed | (reached - failed) | to_skip,
            obstacles - failed,
            len(flows.begun()),
        )
        outputs = {f"output of {name}\n" for name in to_skip}
        run = flows.resume(run["id"], skip=[s["path"] for s in run["steps"] if s["output_tail"] in outputs])

    log = flows.log()
    last_at = {line: position for position, line in enumerate(log)}
    for name, earlier in model.before.items():
        assert all(last_at[f"end {other}"] < log.index(f"begin {name}") for other in earlier)
