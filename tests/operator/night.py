"""The invariant of attention, and the steps in which the clock or the engine moves in place of a person."""

from datetime import date, timedelta

from tests.harness.waiting import until
from tests.operator import files
from tests.operator.office import RESUMABLE, WAITING, require
from tests.operator.steps import step

# Gives a later round's few seconds of grace away, and has the next review look at all of the job's files.
_LOOK_AFRESH = """
WITH aged AS (
    UPDATE executions SET registered_at = registered_at - interval '10 s'
    WHERE job_id = $1 AND status = 'registered')
INSERT INTO attention_marks (acceptance_id) SELECT id FROM acceptances WHERE job_id = $1
"""


def unseen(office, executions):
    """Those that wait and are in no list. None if something moved meanwhile."""
    if not (waiting := [each for each in executions if each["status"] in WAITING]):
        return []
    office.system.sql(_LOOK_AFRESH, office.job)
    listed = {item["execution_id"] for item in office.attention(with_acknowledged=True)}
    if [each["status"] for each in office.executions()] != [each["status"] for each in executions]:
        return None
    return [each for each in waiting if each["id"] not in listed]


def moving_due_or_listed(office, executions):
    """Only a file of today may wait for a person unlisted. Its hours may hold one that has begun."""
    for each in unseen(office, executions) or ():
        is_due = each["cause"] == "window_closed" if each["status"] in RESUMABLE else each["round_no"] == 1
        require(is_due, f"execution {each['id']} is {each['status']}, and in no list")


def _nothing_is_held_back(office):
    return not (office.frozen or office.rows_refused)


@step(0.5, _nothing_is_held_back)
def let_the_job_run_by_itself(office):
    """Then no file may wait for its start unseen, whatever has been acknowledged."""
    for item in office.attention():
        office.ask("acknowledge", f"/attention/{item['id']}/acknowledge", or_gone=True)
    files.upload_a_new_file(office)
    office.tell("the job starts by itself for a while")
    office.system.redefine(f"/jobs/{office.job}", auto_execution="all_day")
    until(lambda: unseen(office, office.executions()) == [], every=0.2)
    office.system.redefine(f"/jobs/{office.job}", auto_execution="never")
    office.wait()


@step(1, _nothing_is_held_back)
def try_to_send_on_a_closed_day(office):
    office.wait()
    days = [str(date.today() + timedelta(days=offset)) for offset in (-1, 0, 1)]
    office.system.put("/calendars/closed", {"closed": days})
    office.system.redefine(f"/jobs/{office.job}", calendar="closed")
    office.tell("the bank is closed")
    calls, execution = len(office.bank.calls), office.pick(*WAITING)
    which = {name: execution[name] for name in ("job_id", "acceptance_no", "round_no")}
    answers = (
        office.ask("start", "/executions", which),
        office.ask("resume", f"/executions/{execution['id']}/resume"),
    )
    moving_due_or_listed(office, office.executions())
    is_quiet = len(office.bank.calls) == calls and not any(one.is_success for one in answers)
    require(is_quiet, "something was sent on a closed day")
    office.system.redefine(f"/jobs/{office.job}", calendar=None)
