import threading

import pytest

from tests.harness.waiting import until

SETTINGS = {"CENTERCUT_KUBERNETES_POD_SELECTOR": "app=node", "CENTERCUT_LEASE_S": "5"}


def pod(name, *, terminating=False):
    return {
        "metadata": {"name": name} | ({"deletionTimestamp": "2026-01-01T00:00:00Z"} if terminating else {})
    }


def change(system, kind, resource):
    pods, name = system.kubernetes.objects["pods"], resource["metadata"]["name"]
    pods[name] = resource
    if kind == "DELETED":
        del pods[name]
    system.kubernetes.events.append((kind, resource))


def register(system, name):
    [(owner,)] = system.sql("INSERT INTO owners (name) VALUES ($1) RETURNING id", name)
    beat = {"url": "http://127.0.0.1:9", "processing_service": "default", "draining": False}
    system.put(f"/nodes/{name}/heartbeat", beat | {"instance": owner, "owner_id": owner})


def available(system):
    return {node["name"]: node["available"] for node in system.get("/nodes")["items"]}


@pytest.fixture
def system(in_kubernetes):
    """The leases of the nodes that a test registers are renewed until it ends."""
    until(lambda: in_kubernetes.kubernetes.watches)
    ended = threading.Event()

    def renew():
        while not ended.wait(0.5):
            in_kubernetes.sql("UPDATE owners SET beat_at = now()")

    renewer = threading.Thread(target=renew)
    renewer.start()
    yield in_kubernetes
    ended.set()
    renewer.join()


def test_a_terminating_pod_is_unavailable_and_its_successor_is_not(system):
    register(system, "a")
    assert available(system)["a"]
    change(system, "MODIFIED", pod("a", terminating=True))
    until(lambda: not available(system)["a"])
    change(system, "DELETED", pod("a", terminating=True))
    change(system, "ADDED", pod("a"))
    until(lambda: available(system)["a"])


def test_a_watch_that_fell_behind_lists_afresh(system):
    register(system, "b")
    system.kubernetes.objects["pods"]["b"] = pod("b", terminating=True)
    system.kubernetes.events.append(("ERROR", {"code": 410, "message": "too old"}))
    until(lambda: not available(system)["b"])
    assert "cannot watch" not in system.logs()


def test_a_dead_node_is_forgotten_only_if_it_was_an_enabled_pod_that_is_gone(system):
    names = ("scaled-away", "disabled", "crashed", "not-a-pod")
    for name in names:
        register(system, name)
    for name in names[:3]:
        change(system, "ADDED", pod(name))
    system.call("PATCH", "/nodes/disabled", {"enabled": False})
    until(lambda: len(system.sql("SELECT FROM nodes WHERE is_pod AND name = ANY($1)", names)) == 3)
    system.sql("DELETE FROM owners WHERE name = ANY($1)", names)
    change(system, "DELETED", pod("disabled"))
    change(system, "DELETED", pod("scaled-away"))
    until(lambda: "scaled-away" not in available(system))
    assert available(system).keys() >= {"disabled", "crashed", "not-a-pod"}


def test_a_pod_that_is_gone_right_after_its_first_heartbeat_is_forgotten(system):
    register(system, "sign")
    change(system, "ADDED", pod("brief"))
    change(system, "ADDED", pod("sign", terminating=True))
    until(lambda: not available(system)["sign"])

    register(system, "brief")
    assert system.sql("SELECT is_pod FROM nodes WHERE name = 'brief'")[0][0]
    change(system, "DELETED", pod("brief"))
    system.sql("DELETE FROM owners WHERE name = 'brief'")

    until(lambda: "brief" not in available(system))


def test_while_kubernetes_is_away_heartbeats_alone_decide(system):
    register(system, "c")
    change(system, "MODIFIED", pod("c", terminating=True))
    until(lambda: not available(system)["c"])
    system.kubernetes.is_down = True
    until(lambda: available(system)["c"])
    system.kubernetes.is_down = False
    until(lambda: not available(system)["c"])
