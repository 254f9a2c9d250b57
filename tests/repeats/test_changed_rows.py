"""A copy in which a row that looks new may be a changed one. centercut asks, and `match` answers."""

import random

import pytest

from tests.repeats.office import debits, edited

ROWS = [row | {"ref": f"R{row['n']}"} for row in debits(range(1, 11))]
PAYEES = [("A0", "Ed", "7.00"), ("A1", "Ann", "10.00"), ("A2", "Bo", "20.00"), ("A3", "Cy", "35.00")]


def kinds(answer, *wanted):
    return [(row["kind"], row["values"]["n"]) for row in answer["rows"] if row["kind"] in wanted]


def test_a_sent_row_that_was_changed_is_asked_about_and_then_left_out_and_listed(office):
    office.run(ROWS, failing={2})
    copy = edited(edited(ROWS, 5, amount="9"), 2, account="NEW")

    problem = office.upload(copy, 409, skip_sent=True)
    assert (problem["code"], problem["remedies"], problem["proposed_match"]) == (
        "changed_rows",
        [],
        [["ref"]],
    )
    assert kinds(problem, "new", "missing") == [
        ("new", "2"),
        ("new", "5"),
        ("missing", "2"),
        ("missing", "5"),
    ]

    preview = office.upload(copy, 200, skip_sent=True, match="ref", dry_run=True)
    assert [(row["kind"], row["line"], row["changes"]) for row in preview["rows"] if row["changes"]] == [
        ("corrected", 3, [{"field": "account", "old": "A2", "new": "NEW"}]),
        ("changed_after_sending", 6, [{"field": "amount", "old": "5.50", "new": "9"}]),
    ]
    rest = office.upload(copy, skip_sent=True, match="ref")
    assert rest == office.system.get(f"/jobs/{office.job}/acceptances/2")
    assert (rest["records"], rest["corrects"], rest["changed_after_sending"]) == (1, 1, 1)
    assert rest["changed_rows"] == [{"seq": 5, "line": 6, "fields": ["amount"]}]
    office.send()
    office.assert_posted(range(1, 11))


def test_an_id_lists_the_changed_rows_too(new_office):
    office = new_office(id_field="ref")
    office.upload(ROWS[:9])
    rest = office.upload(edited(ROWS, 5, amount="9"), skip_sent=True)
    assert (rest["changed_after_sending"], rest["changed_rows"][0]["fields"]) == (1, ["amount"])


@pytest.mark.parametrize("match", ["nothing", "account"])
def test_match_must_tell_the_rows_apart(office, match):
    office.upload(ROWS, 422, match=match)


def test_a_mended_row_supersedes_its_failure_wherever_it_stands_and_however_that_came(office):
    first = office.run(ROWS[:9], failing={2})
    second = office.run(ROWS, failing={2, 10}, skip_sent=True)
    copy = debits([11], ref="R11") + edited(ROWS, 10, account="NEW")
    assert office.upload(copy, 409, skip_sent=True)["code"] == "changed_rows"
    office.run(copy, skip_sent=True, match="ref")
    for execution_id in (first, second):
        office.reregister(execution_id, 409)
    office.assert_posted(range(1, 12))


def test_a_changed_copy_of_a_file_that_failed_whole_is_asked_about_too(office):
    office.run(ROWS, failing=range(11))
    assert office.upload(edited(ROWS, 5, amount="9"), 409)["code"] == "changed_rows"
    assert office.upload(edited(ROWS, 5, amount="9"), match="ref")["corrects"] == 10


def test_a_correction_of_another_date_is_known_to_the_mended_file(office):
    first = office.run(ROWS, failing={2}, processing_date="2026-01-30")
    office.run(edited(office.export(first, "failed"), 2, account="NEW"))
    problem = office.upload(edited(ROWS, 2, account="NEW"), 409, skip_sent=True, processing_date="2026-01-30")
    assert "10 of its 10 records" in problem["detail"]


def numbered(payees, **more):
    return [
        {"n": str(n), "account": account, "name": name, "amount": amount, **more}
        for n, (account, name, amount) in enumerate(payees, 1)
    ]


@pytest.mark.parametrize("is_purged", [False, True])
def test_a_copy_with_other_row_numbers_and_another_export_time_is_refused(office, is_purged):
    office.run(numbered(PAYEES[1:], at="09:00"))
    if is_purged:
        office.purge(1)
    for at, columns in ("09:00", ["n"]), ("10:30", ["n", "at"]):
        problem = office.upload(numbered(PAYEES, at=at), 409)
        assert (problem["errors"][0]["apart_from"], problem["remedies"]) == (columns, [])
        assert f"apart from {' and '.join(columns)}." in problem["detail"]
    assert office.upload(numbered(PAYEES, at=at), 409, skip_sent=True)["code"] == "changed_rows"
    if not is_purged:
        assert office.upload(numbered(PAYEES, at=at), skip_sent=True, match="account")["records"] == 1


@pytest.mark.parametrize(
    "copy",
    [numbered(PAYEES, at="09:00"), numbered(PAYEES[:3], at="09:00"), numbered(PAYEES, at="10:30")],
    ids=["exact", "cut", "exported anew"],
)
def test_skip_sent_says_when_nothing_is_left_to_send(office, copy):
    office.run(numbered(PAYEES, at="09:00"))
    assert "Nothing is left to send" in office.upload(copy, 409, skip_sent=True, match="account")["detail"]


def test_a_first_preview_proposes_ids_but_no_amount_and_no_row_number(office):
    assert office.upload(ROWS, 200, dry_run=True)["proposed_ids"] == [["ref"]]
    pairs = debits([1, 2], due="May") + debits([1, 2], due="June")
    assert ["account", "due"] in office.upload(pairs, 200, dry_run=True)["proposed_ids"]
    office.upload(ROWS)
    assert office.upload(debits([20]), 200, dry_run=True)["proposed_ids"] == []


@pytest.mark.parametrize("seed", range(8))
def test_unrelated_files_are_never_refused(office, seed):
    """They are of one date, and have row numbers, a currency, a few prices and some customers in common."""
    chance, people = random.Random(seed), iter(range(10**6))
    prices = [f"{chance.randint(1, 500)}.00" for _ in range(chance.choice([1, 3, 1000]))]
    columns = ["n", "account", "amount", *chance.sample(["name", "currency", "at"], chance.randint(0, 3))]
    for file in range(14):
        size = chance.choice([1, 2, 3, 8, 70])
        accounts = [*(next(people) * 7919 for _ in range(size)), *range(1, 1 + size // 8)]
        payees = [(f"A{each}", f"N{each}", chance.choice(prices)) for each in accounts]
        rows = numbered(payees, currency="EUR", at=f"09:{file:02}")
        office.upload([{name: row[name] for name in columns} for row in rows])


def dated(rows, day):
    return [row | {"due": day} for row in rows]


def test_match_also_finds_a_redated_file_that_is_pasted_into_another(office):
    office.run(dated(ROWS[:7], "Mon"), failing={2}, processing_date="2026-01-26")
    office.run(dated(ROWS[7:9], "Tue"))
    office.run(dated(ROWS, "Tue"), skip_sent=True, match="ref")
    office.assert_posted(range(1, 11))


def test_match_does_not_take_a_mended_row_for_that_payees_earlier_payment(office):
    office.run(dated(debits(range(11, 16)), "Mon"), processing_date="2026-01-26")
    today = dated(debits(range(18, 23)), "Tue")  # The same five accounts.
    office.run(today, failing={19})
    office.run(edited(today, 19, amount="1.00"), skip_sent=True, match="account")
    office.assert_posted([*range(11, 16), *range(18, 23)])


@pytest.mark.parametrize("skip_sent", [True, False])
@pytest.mark.parametrize("loss", ["purged", "erased"])
def test_match_is_refused_where_it_cannot_look_into_a_recent_file(office, loss, skip_sent):
    office.run(dated(ROWS, "Mon"), processing_date="2026-01-26")
    if loss == "purged":
        office.purge(1)
    else:
        office.system.post(f"/jobs/{office.job}/erase", {"field": "ref", "value": "R1"})
    problem = office.upload(dated(ROWS, "Tue"), 409, skip_sent=skip_sent, match="ref")
    assert problem["code"] == "not_comparable"
    assert loss in problem["detail"]
    office.upload(debits([11], ref="R11", due="Tue"))


@pytest.mark.parametrize("loss", ["purged", "erased"])
def test_match_is_refused_for_a_pasted_file_that_it_cannot_look_into(office, loss):
    office.run(dated(ROWS[:7], "Mon"), processing_date="2026-01-26")
    office.run(dated(ROWS[7:9], "Tue"))
    if loss == "purged":
        office.purge(1)
    else:
        office.system.post(f"/jobs/{office.job}/erase", {"field": "ref", "value": "R1"})

    answer = office.run_unless_refused(dated(ROWS, "Tue"), skip_sent=True, match="ref")

    office.assert_posted(range(1, 10))
    assert (answer["code"], loss in answer["detail"]) == ("not_comparable", True)
    # One new row is too few to be a copy of that file.
    office.run(dated(ROWS[7:], "Tue"), skip_sent=True, match="ref")
    office.assert_posted(range(1, 11))


def test_match_names_the_purge_of_a_file_whose_correction_it_can_see(office):
    office.run(dated(ROWS, "Mon"), failing={2})
    office.run(dated(ROWS[1:2], "Mon"), skip_sent=True)
    office.purge(1)
    problem = office.upload(dated(ROWS, "Tue"), 409, skip_sent=True, match="ref")
    assert (problem["code"], "is purged" in problem["detail"]) == ("not_comparable", True)
