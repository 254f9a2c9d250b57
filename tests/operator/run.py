"""One seed: a kind of job, a number of steps, and then an end to all of its work."""

import random
import signal
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from tests.harness.postgres import migrated_database
from tests.harness.receiver import Receiver
from tests.harness.system import System
from tests.operator import files, later, mishaps, over_all_rounds, promises, repairs, undoing  # noqa: F401  They fill STEPS.
from tests.operator.office import RESUMABLE, WAITING, Office, require
from tests.operator.steps import STEPS

STEPS_PER_SEED = 30
_STEPS_WITH_FILES = 8
_MOST_STEPS_TO_END = 150
_REPAIRS_OF_FILES = repairs.skip_what_a_customer_has_cancelled, repairs.cancel, repairs.purge
FILE_STEPS = [
    each for each in STEPS if each.take.__module__ == files.__name__ or each.take in _REPAIRS_OF_FILES
]


@dataclass(frozen=True)
class Variety:
    job: dict
    is_idempotent: bool

    @classmethod
    def of(cls, seed, chance):
        """Any sixteen seeds in a row have each mix of approval, key, id and idempotency."""
        job = {"total_rounds": chance.randint(1, 4), "on_error": chance.choice(["continue"] * 3 + ["stop"])}
        job |= {"approval": True} if seed & 1 else {}
        job |= {"division": "sequential", "sequence_key": "key"} if seed & 2 else {}
        job |= {"id_field": "n"} if seed & 4 else {}
        return cls(job, is_idempotent=bool(seed & 8))


@contextmanager
def site(postgres, folder, without=None):
    """A system and a receiver that serve one seed after another."""
    kind = type("Sabotaged", (System,), {"module": "tests.operator.sabotage"}) if without else System
    with (
        kind(migrated_database(postgres), folder, env={"WITHOUT": without or ""}) as system,
        Receiver() as bank,
    ):
        yield system, bank


def play(system, receiver, seed, *, steps=STEPS):
    """Returns how often each deed was done. Whatever it raises has the seed's story as a note."""
    chance = random.Random(seed)
    with _office_of(system, receiver, seed, Variety.of(seed, chance), chance) as office:
        files.upload_a_new_file(office)
        for number in range(STEPS_PER_SEED):
            chance.seed(f"{seed}/{number}")  # So that a race which ends otherwise changes few later steps.
            _take_a_step(office, steps)
        _bring_to_an_end(office)
    return office.done


def play_with_files(system, receiver, seed, steps=FILE_STEPS):
    """A quick seed: fewer steps, all about files, and one check at the end: the books forget nothing."""
    chance = random.Random(seed)
    variety = Variety({"total_rounds": 4} | ({"id_field": "n"} if seed & 1 else {}), is_idempotent=False)
    with _office_of(system, receiver, seed, variety, chance) as office:
        files.upload_a_new_file(office)
        office.bank.stop_hanging_up()
        for _ in range(_STEPS_WITH_FILES):
            if chance.random() < 0.45:
                _send_what_is_offered(office)
            _choose(office, steps).take(office)
            office.bank.stop_hanging_up()
        office.bank.moods.clear()
        while _send_what_is_offered(office):
            pass
        promises.check(office)
    return office.done


def _send_what_is_offered(office):
    """Starts a waiting round, or else a further round of failures. Says False if there is neither."""
    executions = office.executions()
    if waiting := next((each for each in executions if each["status"] == "registered"), None):
        which = {"job_id": office.job, "acceptance_no": waiting["acceptance_no"]}
        answer = office.ask("start", "/executions", which | {"round_no": waiting["round_no"]})
        return answer.is_success and bool(office.system.wait(waiting["id"]))
    failed = (each["id"] for each in executions if each["counts"]["failed"])
    return any(office.ask("reregister", f"/executions/{each}/reregister").is_success for each in failed)


@contextmanager
def _office_of(system, receiver, seed, variety, chance):
    office = Office(system, receiver, variety, chance)
    try:
        yield office
    except Exception as error:
        story = "\n".join(f"  {sentence}" for sentence in office.story)
        error.add_note(f"Seed {seed}, {variety}:\n{story}")
        _clear_away(office)
        raise


def _choose(office, steps):
    possible = [step for step in steps if step.when(office)]
    return office.chance.choices(possible, [step.weight for step in possible])[0]


def _take_a_step(office, steps):
    _choose(office, steps).take(office)
    if office.chance.random() < 0.85:  # Otherwise the next step may meet a running execution.
        office.wait()
    promises.check(office)


def _bring_to_an_end(office):
    """Never stuck: whatever went before, the operator can finish every file."""
    office.tell("all is to be finished now")
    office.bank.moods.clear()
    if office.rows_refused:
        mishaps.mend_the_database(office)
    if office.frozen:
        mishaps.wake_the_node(office)
    for _ in range(_MOST_STEPS_TO_END):
        repairs.resolve_by_the_books(office, "pending")
        is_over = not repairs.go_on(office) and not _clear_the_way(office)
        office.wait()
        promises.check(office)
        if is_over:
            break
    require(is_over and not repairs.doubts(office), "the work cannot be brought to an end")


def _clear_the_way(office):
    """Does by hand what no remedy offers. Says False if no execution waits."""
    waiting = [each for each in office.executions() if each["status"] in WAITING]
    if not waiting:
        return False
    for each in waiting:
        if (
            each["status"] in RESUMABLE
            and office.ask("resume", f"/executions/{each['id']}/resume").is_success
        ):
            return True
    # Held records that no round is left for block the job's later files.
    blocking = [each for each in office.executions() if each["counts"]["held"] or each in waiting]
    for each in blocking:
        if (
            each["status"] != "cancelled"
            and office.ask("cancel", f"/executions/{each['id']}/cancel").is_success
        ):
            break
    return True


def _clear_away(office):
    """Leaves the system fit for the next seed."""
    office.bank.moods.clear()
    for node in office.system.nodes:
        node.signal(signal.SIGCONT)
    office.system.sql("ALTER TABLE outcomes DROP CONSTRAINT IF EXISTS in_the_way")
    office.system.redefine(f"/jobs/{office.job}", enabled=False)
    with suppress(AssertionError):
        office.wait()
