from tests.repeats.office import debits


def test_a_corrected_export_that_names_no_original_is_refused(office):
    first = office.run(debits(range(1, 11)), failing={2, 3})
    rows = [
        {name: cell for name, cell in row.items() if name != "centercut_origin"}
        for row in office.export(first, "failed")
    ]
    refusal = office.upload([row | {"account": "NEW"} for row in rows], 409)
    preview = office.upload([row | {"account": "NEW"} for row in rows], 200, dry_run=True)
    assert refusal["code"] == preview["refusal_code"] == "unnamed_corrections"

    assert office.upload(rows)["corrects"] == 2
    office.send()
    office.reregister(first, 409)
    office.assert_posted(range(1, 11))
