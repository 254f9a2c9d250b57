"""Rows of totals are told by their figures and their shape, and records stay records."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from centercut_job_mgmt.parsing.messages import Reading, Rules
from tests.job_mgmt.files import KEYED, bodies, parquet, places, refusal, summary, workbook

TABLE = "account,name,amount\n1001,Ann,10.50\n1002,Bob,20.00\n"
LONG = "account,name,amount\n" + "".join(f"{1000 + n},Ann,2\n" for n in range(200))
ANY_RULES = pytest.mark.parametrize("rules", [KEYED, None], ids=["keyed", "bare"])

words = st.text(st.characters(categories=["Lu", "Ll", "Lo"]), min_size=2, max_size=12)
labels = st.builds(str.format, st.sampled_from(["{}", "{} EUR", "{}:", "** {} **", "{} 2026"]), words)
cents = st.integers(1, 10**7)
amounts = st.one_of(
    st.lists(cents, min_size=1, max_size=6),
    st.builds(lambda amount, count: [amount] * count, cents, st.sampled_from([1, 2, 3, 59, 60, 61, 90])),
    st.lists(cents, min_size=1, max_size=70).map(lambda each: [*each, sum(each)]),
)
accounts = st.sampled_from(["{}", "00{}", "DE89370400440532{}", "cus_{}"])
orders = st.permutations(["account", "name", "amount"])


def money(amount):
    return f"{amount // 100}.{amount % 100:02}"


def table(order, rows):
    writer = csv.DictWriter(file := io.StringIO(), order)
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


@st.composite
def debits(draw):
    account, name = draw(accounts), draw(words)
    return [
        {"account": account.format(1001 + n), "name": name + "abc"[n % 3], "amount": money(amount)}
        for n, amount in enumerate(draw(amounts))
    ]


@given(debits(), orders, labels, st.sampled_from(["label", "trailer", "in the name", "count first"]))
def test_a_table_is_accepted_alone_and_refused_with_a_row_of_totals(rows, order, label, form):
    total = money(sum(int(row["amount"].replace(".", "")) for row in rows))
    assert summary(table(order, rows), KEYED).amount == total
    account, name = {
        "label": (label, ""),
        "trailer": (label, len(rows)),
        "in the name": ("", label),
        "count first": (len(rows), ""),
    }[form]
    content = table(order, [*rows, {"account": account, "name": name, "amount": total}])
    for rules in (KEYED, Rules(amount_field="amount")):
        assert f"last_line={len(rows) + 1}" in refusal(content, rules).detail
    assert summary(content, KEYED, last_line=len(rows) + 1).amount == total
    assert summary(content, KEYED, totals_row="last").amount == total


@ANY_RULES
@pytest.mark.parametrize(
    "row",
    [
        *("Total EUR,,30.50", "Gesamtsumme,,30.50", "총합계,,30.50", "TRAILER,2,30.50", "9,2,30.50"),
        *("T1,,30.5", "EOF,2,3050", "Yhteensä,,31.50", 'Razem,,"30,50 €"', "EOF,2"),
        *("9999999999,,30.50", "9999,TOTAL,30.50", "0,Gesamtsumme,30.50", "2건,합계,30.50", "T0002,X,30.50"),
        *("TRAILER,4,0", "EOF,,0", "Keskiarvo,,15.25", "Gesamtsumme,,15.00", "Kokku,kõik,-30.50"),
    ],
)
def test_a_last_row_of_totals_is_refused_with_its_remedy(row, rules):
    assert "leave it out with last_line=3" in refusal(f"{TABLE}{row}\n", rules).detail


@ANY_RULES
@pytest.mark.parametrize(
    "content",
    [
        TABLE + "1003,Cem,30.50\n",
        TABLE + "1003,,30.50\n",
        TABLE + "1003,Total,30.50\n",
        TABLE + "A1003,Cem,30.50\n",
        TABLE + "CASH,Cem,5.00\n",
        LONG + "77,,400\n",
        TABLE + "CASH,,5.00\n1003,Cem,1\nCASH,,36.50\n",
        "account,zip,amount\n1001,12345,10\n1002,SW1,10\n",
        "memo,account,amount\nRent:,1001,5\nRent:,1002,5\n",
        "ref,account,amount\n,1001,5\nx,1002,6\ny,1003,7\n",
        "account,name,amount\n1000,,-30.50\n1001,Ann,10.50\n1002,Bob,20.00\n",
        "account,amount,memo\n1001,10,inv1\n1002,10,rent\n",
        "account,amount\n1,1\n2,1\n3,2\n4,4\n",
        "account,amount\nAnn,1\nBo,2\nTotal Gas Co,3\n",
        "account,amount\nAnn Lee,50.00\nShop24,50.00\nBo Park,50.00\n",
        "account,amount\nShop24,50.00\nBo Park,50.00\n",
        "account,amount\nAnn,50\n3M,50\n7-Eleven,7\nBo,1\nCy,1\n",
        "account,amount\nAnn,10\nBo,10\nCy,10\nAnn,30\n",
    ],
)
def test_a_record_that_equals_the_sum_stays_one(content, rules):
    assert summary(content, rules).records == content.count("\n") - 1


@ANY_RULES
def test_totals_are_found_anywhere_in_a_long_table(rules):
    more = "2001,Bo,3\n2002,Cy,4\n"
    content = f"{LONG}Välisumma,,400\n{more}Välisumma,,7\n{more}Kaikki,,414\n"
    assert places(refusal(content, rules)) == [(202, None), (205, None), (208, None)]
    assert places(refusal(content, rules, last_line=207)) == [(202, None), (205, None)]
    assert summary(content, rules, totals_row="none").records == 207


@pytest.mark.parametrize("label", ["END_OF_FILE", "T1"])
def test_a_label_is_told_from_accounts_that_have_letters(label):
    table = TABLE.replace("100", "ACC00")
    assert "last_line=3" in refusal(f"{table}{label},,30.50\n", KEYED).detail
    assert summary(f"{table}ACC0010,,30.50\n", KEYED).records == 3


@ANY_RULES
@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (LONG + "Välisumma,Espoo,400\n2001,Bo,3\n", [202]),
        (LONG + "9999,Total,400\n", [202]),
        (TABLE.replace("amount\n", "amount\nKokku,,30.50\n"), [2]),
        (LONG.replace("amount\n", "amount\nHEADER,200,400\n"), [2]),
        (TABLE + "1003,Cy,1\nKokku EUR,,11.50\nKokku USD,,20.00\n", [5, 6]),
        ("account,name,amount\n1001,A,10\n1001,A,5\n1001,Total,15\n1002,B,20\n", [4]),
        ("account,amount\n1001,10\nCASH,5\n1002,20\nKokku,35\n", [5]),
        ("account,amount\nNL91 ABNA 0417 1643 00,10\nNL20 INGB 0001 2345 67,20\nKokku,30\n", [4]),
        ("type,account,amount\nD,1001,10\nD,1002,20\nT,2003,30\n", [4]),
        ("no,iban,amount,account\n1,1001,10,7\n2,1002,20,8\n3,,30,\n", [4]),
    ],
    ids=range(10),
)
def test_totals_are_found_wherever_and_however_a_report_puts_them(content, lines, rules):
    found = [error["line"] for error in refusal(content, rules).errors if "totals" in error["message"]]
    assert found == lines


@pytest.mark.parametrize("first", ["Total,1003,7", ",1003,7"])
def test_a_last_row_with_a_usual_key_and_its_own_amount_is_a_record(first):
    assert summary(f"name,account,amount\nAnn,1001,5\nBo,1002,6\n{first}\n", KEYED).records == 3


@pytest.mark.parametrize("format", ["json", "jsonl", "parquet"])
@pytest.mark.parametrize("after", [0, 1])
def test_formats_with_types_have_the_same_check(format, after):
    def written(account):
        accounts = [*map(str, range(1000, 1070)), account, *["2000"] * after]
        columns = {"account": accounts, "amount": [2] * 70 + [140] + [3] * after}
        rows = [
            json.dumps(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)
        ]
        texts = {"jsonl": "\n".join(rows), "json": f"\ufeff[{','.join(rows)}]"}
        return texts.get(format) or parquet(columns)

    (error,) = refusal(written("Kokku"), KEYED, format=format).errors
    assert error.get("record", error["line"]) == 71
    assert summary(written("1070"), KEYED, format=format).records == 71 + after
    usual = Reading(format=format, totals_row="none")
    assert summary(written("Kokku"), KEYED, format=format, usual=usual).records == 71 + after


def test_totals_above_a_footer_are_named_at_once():
    report = refusal(TABLE + "Kokku,,30.50\nPrinted by Ann,,\n", KEYED)
    assert places(report) == [(4, None), (5, "amount")]


@pytest.mark.parametrize("rules", [Rules(amount_field="amount"), None])
@pytest.mark.parametrize(
    ("count", "label"), [(2, "Gesamtsumme"), (2, "All payees"), (3, "Kokku"), (90, "Kokku")]
)
def test_with_only_names_and_amounts_a_label_or_a_longer_sum_is_enough(count, label, rules):
    rows = "".join(f"Payee {'abc'[n % 3]},{n + 1}\n" for n in range(count))
    content = f"payee,amount\n{rows}{label},{count * (count + 1) // 2}\n"
    assert f"last_line={count + 1}" in refusal(content, rules).detail


def test_a_workbook_has_the_same_check():
    rows = [["account", "name", "amount"], [1001, "Ann", 0.1], [1002, "Bo", 0.2], ["Kokku", None, 0.1 + 0.2]]
    assert "last_line=3" in refusal(workbook(rows), KEYED, format="xlsx").detail


def test_a_stated_row_of_totals_is_a_control_total():
    assert bodies(TABLE + "Kokku,,30.50\n", KEYED, totals_row="last") == bodies(TABLE, KEYED)
    assert "has '20.00', but the records sum to 10.50" in refusal(TABLE, KEYED, totals_row="last").detail
    assert places(refusal(TABLE, totals_row="last")) == [(None, "totals_row")]
