"""Maker and checker are two people, and the checker sees what they vouch for."""

from tests.access.people import bearer, new_token
from tests.approval.desk import Desk, debits
from tests.cli.shell import invoke


def test_one_person_is_never_both_maker_and_checker(system, receiver):
    desk, admin = Desk(system, receiver), new_token(system, "admin")
    deputy, root = desk.token_made_by(admin, "admin"), {"token": system.token}
    deputys, sibling = desk.token_made_by(deputy), desk.token_made_by(admin)
    for number, maker in enumerate((admin, deputys, desk.maker, root), 1):
        desk.register(debits(number), by=maker)
    system.call("DELETE", f"/tokens/{deputy['name']}")

    for number in (1, 2):
        for checker in (admin, deputys, sibling, root):
            desk.approve(number, by=checker, expect=403)
        desk.approve(number)
    for checker in (desk.maker, root, new_token(system, "viewer")):
        desk.approve(3, by=checker, expect=403)
    desk.approve(3, by=sibling)
    desk.approve(4, expect=403)


def test_the_review_has_totals_records_earlier_files_and_the_destination(system, receiver):
    desk = Desk(system, receiver, {"headers": {"X-Branch": "abc123"}, "body": {"pay": "{amount}"}})
    desk.register(debits(100))
    desk.register([*debits(*range(1, 30)), {"n": 30, "amount": "-500"}])
    answer = system.api.get(f"{desk.path(2)}/review", headers=bearer(desk.maker["token"]))
    review = answer.json()
    assert [one["seq"] for one in review["first_records"]] == list(range(1, 11))
    assert [one["amount"] for one in review["largest_records"][:2]] == ["-500", "29.10"]
    assert [(one["records"], one["amount"]) for one in review["earlier"]] == [(1, "100.10")]
    assert (review["destination"]["url"], review["destination"]["body"]) == (
        receiver.url,
        {"pay": "{amount}"},
    )
    assert "You registered" in review["refusal"]
    assert "abc123" not in answer.text
    (entry,) = system.get("/audit", target=desk.path(2), action="review")["items"]
    assert entry["actor"] == desk.maker["name"]


def test_a_hidden_change_is_named_with_its_author_who_may_not_approve_it(system, receiver):
    desk, admin = Desk(system, receiver, {"headers": {"X-To": "ours"}}), new_token(system, "admin")
    desk.register(debits(1))
    desk.approve(by=admin)
    path = f"/online-services/{desk.job}"
    changed = {"url": f"{receiver.url}?to=mine", "headers": {"X-To": "mine"}}
    system.put(path, system.get(path) | changed, headers=bearer(admin["token"]))

    answer = system.api.get(f"{desk.path()}/review", headers=bearer(desk.checker["token"]))
    (change,) = answer.json()["approval"]["changes"]
    assert (change["author"], change["fields"]) == (admin["name"], ["query of url", "header X-To"])
    assert "mine" not in answer.text
    for checker in (admin, desk.token_made_by(admin)):
        assert "header X-To" in desk.approve(by=checker, expect=403)["detail"]
    assert desk.approve()["changes"] == []


def test_a_finished_file_keeps_its_true_approval(system, receiver):
    desk = Desk(system, receiver)
    desk.register(debits(1))
    approval = desk.approve()
    system.wait(system.start(desk.job))
    desk.change_service(url=f"{receiver.url}/elsewhere")

    assert desk.approve(by=new_token(system, "operator")) == approval
    assert (approval["state"], approval["approved"]["amount"]) == ("approved", "1.10")
    assert system.get(f"{desk.path()}/review")["destination"]["url"] == receiver.url


def test_the_commands_review_approve_and_reject(system, receiver):
    desk = Desk(system, receiver)
    desk.register(debits(1))
    desk.register(debits(2, 3))
    env = {"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": desk.checker["token"]}
    shown = invoke("review", desk.job, 2, env=env).output
    assert all(part in shown for part in (receiver.url, "5.20", "+100.0%", desk.maker["name"]))
    invoke("approve", desk.job, 2, env=env, expect=1)
    invoke("approve", desk.job, 2, "--records", 2, "--amount", "5.21", env=env, expect=1)
    invoke("approve", desk.job, 2, "--records", 2, "--amount", "5.2", "--dry-run", env=env)
    assert "give up" in invoke("reject", desk.job, 1, "--note", "x", "--dry-run", env=env).output
    invoke("reject", desk.job, 1, "--note", "x", "--if-match", "other", env=env, expect=1)
    assert (desk.state(1), desk.state(2)) == ("awaiting", "awaiting")
    invoke("approve", desk.job, 2, "--records", 2, "--amount", "5.2", env=env)
    invoke("reject", desk.job, 1, "--note", "account 4711", env=env)
    assert (desk.state(1), desk.state(2)) == ("rejected", "approved")
    viewer = bearer(new_token(system, "viewer")["token"])
    assert system.call("GET", f"{desk.path()}/approval", headers=viewer)["note"] is None
    assert system.get(f"{desk.path()}/approval")["note"] == "account 4711"
    assert "account 4711" not in str(system.get("/audit", target=desk.path()))


def test_a_dry_run_decides_nothing_and_its_tag_holds_for_one_destination(system, receiver):
    desk = Desk(system, receiver)
    desk.register(debits(1, 2))
    headers, previews = bearer(desk.checker["token"]), {}
    for call, body in (("approve", desk.totals[1]), ("reject", {"note": "No."})):
        previews[call] = system.post(f"{desk.path()}/{call}?dry_run=true", body, headers=headers)
        assert [item["amount"] for item in previews[call]["items"]] == ["3.20"]
    assert desk.state() == "awaiting"
    desk.change_service(method="PUT")
    headers["If-Match"] = previews["approve"]["etag"]
    system.post(f"{desk.path()}/approve", desk.totals[1], headers=headers, expect=412)
    desk.approve()
    system.wait(system.start(desk.job))


def test_the_prompt_takes_totals_as_people_type_them_and_tells_what_was_left_out(
    system, receiver, monkeypatch
):
    monkeypatch.setattr("centercut_cli.commands.approval._has_terminal", lambda: True)
    desk = Desk(system, receiver, id_field="n")
    desk.register(debits(1))
    whole = "n,amount\n1,1.10\n2,1234.50\n"
    made = {"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": desk.maker["token"]}
    invoke("register", desk.job, "-", "--skip-sent", env=made, input=whole)
    env = made | {"CENTERCUT_TOKEN": desk.checker["token"]}
    refused = invoke("approve", desk.job, 2, env=env, input="2\n1,235.60\n", expect=1).output
    assert "Left out of these totals" in refused
    assert "without the 1 that skip_sent left out" in refused
    invoke("approve", desk.job, 2, env=env, input="one\n1\n1,234.50\n")
    assert desk.state(2) == "approved"
