"""The steps of whoever sends files: new ones, and careless copies and exports of earlier ones, at any time.

The operator holds back only a file that shows no sign of being a copy, which nobody could tell from new work.
"""

import csv
import io

from tests.operator import mishaps
from tests.operator.office import File, require
from tests.operator.steps import step

ANOTHER_DATE = {"processing_date": "2020-02-29"}
IDS = [None, "n", "payee", ["key", "payee"]]
TYPES = {"n": {"type": "integer"}, "due": {"type": "string", "format": "date"}, "urgent": {"type": "boolean"}}


def upload(office, deed, file, params=None):
    """Follows a refusal's remedy. Asked which payment a row is, the operator knows: its payee's."""
    office.tell(f"{file.name} has {' '.join(row['payee'] for row in file.rows)}")
    path = f"/jobs/{office.job}/acceptances"
    answer = office.try_with_remedy(deed, path, file=file, params=params)
    if answer.status_code == 409 and answer.json()["proposed_match"] and office.chance.random() < 0.8:
        options = (params or {}) | {"skip_sent": True, "match": "payee"}
        office.ask("upload with match", path, file=file, params=options)


def name(office):
    return f"file-{len(office.story)}"


@step(1)
@step(10, when=lambda office: not office.unpaid())
def upload_a_new_file(office):
    rows = [payment.row() for payment in office.new_payments(office.chance.randint(6, 12))]
    before = len(office.files)
    upload(office, "upload a new file", File.of(name(office), rows))
    require(len(office.files) > before, "a new file was refused")
    mishaps.have_the_bank_refuse(office)
    mishaps.have_the_bank_hang_up(office)


def any_options(office):
    """What people add by hand. `allow_duplicate` says that all is to go again, which an id overrules."""
    choices = [{}, {"skip_sent": True}, {"skip_sent": True}, ANOTHER_DATE, ANOTHER_DATE | {"skip_sent": True}]
    return office.chance.choice(choices + [{"allow_duplicate": True}] * office.has_kept_its_id)


def edited(office, rows, at):
    return [*rows[:at], rows[at] | {"memo": name(office)}, *rows[at + 1 :]]


def replaced(office, rows, at):
    return [*rows[:at], office.new_payments(1)[0].row(), *rows[at + 1 :]]


def reordered(office, rows, at):
    return rows[::-1]


def cut(office, rows, at):
    return rows[at:]


def extended(office, rows, at):
    return rows[:at] + [payment.row() for payment in office.new_payments(3)] + rows[at:]


def renumbered(office, rows, at):
    return [row | {"n": next(office.numbers)} for row in rows]


def exported_anew(office, rows, at):
    return [dict(reversed(row.items())) | {"at": name(office)} for row in rows]


def saved_by_a_spreadsheet(office, rows, at):
    return [row | {"n": str(row["n"]), "due": "3/31/2026", "urgent": "TRUE"} for row in rows]


CHANGES = [
    edited,
    edited,
    replaced,
    reordered,
    cut,
    extended,
    renumbered,
    exported_anew,
    saved_by_a_spreadsheet,
]


def forms(rows, *fields):
    return {(row["payee"], *(str(row[field]) for field in fields)) for row in rows}


def shows_as_a_copy(office, rows, options):
    """By its ids, by rows that are equal, or on the same date by rows that are so apart from `n` and `at`."""

    def mostly_has(records, *fields):
        return 2 * len(forms(rows, *fields) & forms(records, *fields)) > min(len(rows), len(records))

    is_equal = any(mostly_has(records, "n", "at", "memo") for _, records in office.registered)
    if office.id_field:
        known = [record for _, records in office.registered for record in records]
        fields = ["n"] if office.id_field == "n" else []
        old_rows = [row for row in rows if forms([row]) <= forms(known)]
        are_ids_stored = office.has_kept_its_id or not (office.done["purge"] or office.done["erased"])
        return forms(old_rows, *fields) <= forms(known, *fields) and (are_ids_stored or is_equal)
    day = options.get("processing_date", office.registered[0][0])
    of_the_day = [records for date, records in office.registered if date == day and len(records) > 1]
    return is_equal or (len(rows) > 1 and any(mostly_has(records, "memo") for records in of_the_day))


def earlier_file(office):
    return office.chance.choice([file for file in office.files if file not in office.exports])


@step(3)
def upload_a_file_again(office):
    upload(office, "upload again", earlier_file(office), any_options(office))


@step(6)
def upload_a_changed_copy(office):
    rows, changes = earlier_file(office).rows, office.chance.sample(CHANGES, office.chance.randint(1, 2))
    for change in changes:
        rows = change(office, rows, office.chance.randrange(len(rows)))
    title, options = f"{name(office)} ({', '.join(each.__name__ for each in changes)})", any_options(office)
    if shows_as_a_copy(office, rows, options):
        file = as_csv(title, rows) if saved_by_a_spreadsheet in changes else File.of(title, rows)
        upload(office, "upload a copy", file, options)


def as_csv(title, rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return File(title, rows, text.getvalue(), "text/csv")


def as_export(office, rows):
    office.exports.append(as_csv(f"{name(office)} (export)", rows))
    return office.exports[-1]


@step(3)
def download_an_export(office):
    states = office.chance.choice(
        [["failed"], ["failed", "held"], ["failed", "held"], ["pending", "in_doubt"], []]
    )
    path = f"/results/{office.pick('processing_error')['id']}/records"
    answer = office.system.api.get(path, params={"state": states, "format": "csv"})
    if answer.is_success and (rows := list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))):
        office.tell(f"{as_export(office, rows).name} is downloaded from {path}, with the states {states}")
        if states == ["failed"]:
            upload_to_a_second_job(office, office.exports[-1])
        if office.chance.random() < 0.6:
            upload_an_export(office, office.exports[-1])


def upload_to_a_second_job(office, export):
    """That job calls the same bank, and the first could send the same payments."""
    second = f"{office.job}-second"
    office.system.put(f"/jobs/{second}", {"name": second, "online_service": office.job})
    answer = office.system.api.post(f"/jobs/{second}/acceptances", **export.as_body)
    require(answer.status_code == 409, f"a second job answered an export with {answer.text}")
    office.done[f"second job: {answer.json()['code']}"] += 1


@step(2, when=lambda office: office.exports)
def upload_an_export(office, export=None):
    rows = (export or office.chance.choice(office.exports)).rows
    if office.chance.random() < 0.5:
        rows = [row | {"memo": f"corrected in {name(office)}"} for row in rows]
    upload(office, "upload an export", as_export(office, rows), any_options(office))


@step(1, when=lambda office: office.exports and not office.done["purge"])
def upload_an_export_that_has_lost_its_zeros(office):
    rows = [row | {"iban": row["iban"].lstrip("0")} for row in office.chance.choice(office.exports).rows]
    body = as_csv(name(office), rows).as_body
    answer = office.system.api.post(f"/jobs/{office.job}/acceptances?skip_sent=true", **body)
    require(answer.status_code in (409, 422), f"an export that has lost its zeros got {answer.text}")
    office.done[f"lose zeros: {answer.json()['code']}"] += 1


@step(1)
def change_the_id(office):
    office.id_field, office.has_kept_its_id = office.chance.choice(IDS), False
    office.system.redefine(f"/jobs/{office.job}", id_field=office.id_field)
    office.tell(f"the job's id becomes {office.id_field}")
    office.done["change the id"] += 1


@step(1)
def change_the_dto(office):
    types = dict(office.chance.sample(sorted(TYPES.items()), office.chance.randint(0, len(TYPES))))
    office.system.put(f"/dtos/{office.job}", {"type": "object", "properties": types})
    office.system.redefine(f"/jobs/{office.job}", input_dto=office.job)
    office.tell(f"the job's DTO types {sorted(types)}")
    office.done["change the DTO"] += 1
