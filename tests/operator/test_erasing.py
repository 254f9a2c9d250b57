"""The careless sender of files, in an office that also erases people."""

from collections import Counter

from tests.operator import files
from tests.operator.run import FILE_STEPS, play_with_files, site
from tests.operator.steps import Step


def erase_a_payee(office):
    office.wait()
    office.read_all_lines()
    payee = {"field": "payee", "value": f"P{office.chance.choice(office.payments()).number}"}
    answer = office.ask("erase", f"/jobs/{office.job}/erase", payee, by="admin")
    office.done["erased"] += answer.json()["erased"]


def test_no_erased_payment_is_sent_again(postgres, tmp_path):
    # An export has an empty row for an erased record, which this operator would not think of deleting.
    steps = [step for step in FILE_STEPS if step.take is not files.download_an_export]
    steps.append(Step(erase_a_payee, 6, lambda office: True))
    with site(postgres, tmp_path) as (system, receiver):
        done = sum((play_with_files(system, receiver, seed, steps) for seed in range(1, 7)), Counter())
    assert done["erased"]
    assert done["upload a copy refused"]
