"""The steps of whoever sends files: new ones, and copies and exports of earlier ones, at any time.

An operator who `is_careless_with_files` also makes the mistakes that centercut cannot yet tell from new work.
"""

import csv
import io

from tests.operator import mishaps
from tests.operator.bank import Payment
from tests.operator.office import File
from tests.operator.steps import step

FILES_COMPARED = 10
# These two say that the records are meant to go again, which only an id overrules.
LIFTING = [{"allow_duplicate": True}, {"processing_date": "2020-02-29"}]


def has_room(office):
    return len(office.lines) < FILES_COMPARED


def upload(office, deed, file, params=None):
    rows = " ".join(row["payee"] for row in file.rows)
    office.tell(f"{file.name} has {rows}")
    office.try_with_remedy(deed, f"/jobs/{office.job}/acceptances", file=file, params=params)


def name(office):
    return f"file-{len(office.story)}"


@step(1, when=has_room)
@step(10, when=lambda office: has_room(office) and not office.unpaid())
def upload_a_new_file(office):
    rows = [payment.row() for payment in office.new_payments(office.chance.randint(6, 12))]
    upload(office, "upload a new file", File.of(name(office), rows))
    mishaps.have_the_bank_refuse(office)
    mishaps.have_the_bank_hang_up(office)


def any_options(office, file):
    """What people add by hand. Only the careless do so for a file that has a payment which was withdrawn."""
    if office.is_careless_with_files:
        return office.chance.choice([{}, {"skip_sent": True}, LIFTING[1]])
    if file.payments & office.withdrawn.keys():
        return {}
    return office.chance.choice([{}, {}, {"skip_sent": True}, *LIFTING * office.has_ids])


def edited(office, rows, at):
    """Unless the job has an id or the operator is careless, the row makes way for another payment."""
    is_same_payment = office.has_ids or office.is_careless_with_files
    row = rows[at] | {"memo": name(office)} if is_same_payment else office.new_payments(1)[0].row()
    return [*rows[:at], row, *rows[at + 1 :]]


def reordered(office, rows, at):
    return edited(office, rows, at)[::-1]


def cut(office, rows, at):
    return rows[at:]


def extended(office, rows, at):
    return rows + [payment.row() for payment in office.new_payments(3)]


def renumbered(office, rows, at):
    return [row | {"n": next(office.numbers)} for row in rows]


def shows_as_a_copy(office, file):
    own = file.payments
    earlier = [{Payment.of(line["record"]) for line in lines} for lines in office.lines.values()]
    return any(2 * len(own & each) > min(len(own), len(each)) for each in earlier)


@step(3, when=has_room)
def upload_a_file_again(office):
    file = office.chance.choice([file for file in office.files if file not in office.exports])
    if (
        office.is_careless_with_files
        or file is office.files[0]
        or not file.payments & office.withdrawn.keys()
    ):
        upload(office, "upload again", file, any_options(office, file))


@step(3, when=has_room)
def upload_a_changed_copy(office):
    rows = office.chance.choice([file for file in office.files if file not in office.exports]).rows
    changes = [edited, reordered, cut, extended]
    if office.is_careless_with_files and not office.has_ids:
        changes.append(renumbered)
    change = office.chance.choice(changes)
    rows = still_wanted(office, change(office, rows, office.chance.randrange(len(rows))))
    file = File.of(f"{name(office)} ({change.__name__})", rows)
    if rows and (office.has_ids or shows_as_a_copy(office, file)):
        upload(office, "upload a copy", file, any_options(office, file))


def still_wanted(office, rows):
    return [row for row in rows if office.is_careless_with_files or Payment.of(row) not in office.withdrawn]


def as_csv(office, rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    office.exports.append(File(f"{name(office)} (export)", rows, text.getvalue(), "text/csv"))
    return office.exports[-1]


@step(3, when=has_room)
def download_an_export(office):
    states = office.chance.choice(
        [["failed"], ["failed", "held"], ["failed", "held"], ["pending", "in_doubt"], []]
    )
    path = f"/results/{office.pick('processing_error')['id']}/records"
    answer = office.system.api.get(path, params={"state": states, "format": "csv"})
    if answer.is_success and (rows := list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))):
        office.tell(f"{as_csv(office, rows).name} is downloaded from {path}, with the states {states}")
        if office.chance.random() < 0.6:
            upload_an_export(office, office.exports[-1])


@step(2, when=lambda office: office.exports and has_room(office))
def upload_an_export(office, export=None):
    rows = still_wanted(office, (export or office.chance.choice(office.exports)).rows)
    if office.chance.random() < 0.5:
        rows = [row | {"memo": f"corrected in {name(office)}"} for row in rows]
    if rows:
        file = as_csv(office, rows)
        upload(office, "upload an export", file, any_options(office, file))
