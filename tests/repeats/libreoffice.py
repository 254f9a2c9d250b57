"""Exports that a real LibreOffice Calc has opened and saved. `make test-spreadsheet` runs this."""

import shutil
import subprocess

import pytest

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
# Values that it keeps, or spells anew with the same meaning.
KEPT = {"text": 'Zoë, "Z"', "formula": "=1+1", "phone": "+4930123456", "day": "2026-03-04", "plain": "400200"}
# Each of these is a column of a file of its own.
AT_RISK = {
    "zeros": "00400200",
    "card": "4111111111111111111",
    "long": "1234567890123456",
    "exponent": "12E3",
    "key": "1.10",
}


def opened_and_saved(folder, content, form):
    """As with the dialog's defaults: commas, double quotes, UTF-8, and each column as Calc sees fit."""
    (folder / "failed.csv").write_bytes(content)
    target = "csv:Text - txt - csv (StarCalc):44,34,76" if form == "csv" else form
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [profile, "--headless", "--infilter=CSV:44,34,76", "--convert-to", target, "--outdir", "saved"]
    assert shutil.which("soffice"), "Install LibreOffice Calc; in Debian, libreoffice-calc-nogui."
    subprocess.run(["soffice", *command, "failed.csv"], cwd=folder, check=True, timeout=120)
    return (folder / "saved" / f"failed.{form}").read_bytes()


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_an_export_is_taken_with_the_right_values_or_refused_for_its_damaged_cell(new_office, tmp_path, form):
    refused = set()
    for column, value in [("key", "k1"), *AT_RISK.items()]:
        office = new_office(division="sequential", sequence_key="key")
        row = {"n": "1", "key": "k1", "amount": "10.50", **KEPT, column: value}
        first = office.run([row], failing={1})
        export = office.system.api.get(f"/results/{first}/records", params={"format": "csv"}).content
        saved = opened_and_saved(tmp_path, export, form)
        headers = {"Content-Type": "text/csv" if form == "csv" else XLSX}
        answer = office.system.api.post(f"/jobs/{office.job}/acceptances", content=saved, headers=headers)
        if answer.status_code == 422:
            # A workbook's reader names the cell, and the comparison names the field.
            [fault] = answer.json()["errors"]
            assert fault["line"] == 2
            assert fault.get("field") == column or fault["message"].startswith("cell I2 "), fault
            refused.add(value)
        else:
            assert answer.json().get("corrects") == 1, answer.text
            office.send()
            assert office.receiver.applied[-1].record in (row, row | {"amount": "10.5"})
    assert "00400200" in refused
    assert "k1" not in refused
