"""The steps of whoever acts on a whole acceptance."""

from tests.operator.bank import Payment
from tests.operator.steps import step


@step(2)
def reregister_all_open_failures(office):
    path = f"/executions/{office.pick('processing_error')['id']}/reregister"
    office.try_with_remedy("reregister all rounds", path, {"all_rounds": True})


@step(2, when=lambda office: office.withdrawn)
def take_back_a_skip(office):
    """The customer wants it after all."""
    office.wait()
    office.read_all_lines()
    for acceptance in (each for each in office.acceptances() if not each["purged"]):
        for line in office.lines[acceptance["acceptance_no"]]:
            if line["state"] == "skipped" and not line["corrected_in"]:
                path, named = (
                    f"/executions/{acceptance['execution_id']}/reregister",
                    {"records": [line["seq"]]},
                )
                if office.ask("take back a skip", path, named | {"all_rounds": True}).is_success:
                    office.withdrawn.pop(Payment.of(line["record"]), None)
                return
