"""What templates, rules and a capture cost beside a plain call, and that beside the last release's."""

from statistics import median

from benchmarks import contenders
from benchmarks.rig import rig, verdict
from tests.harness.postgres import new_database
from tests.upgrade.installation import Installation

# All threads from the start, since a slow start would hide a call's cost.
JOB = {"threads": 64, "pace": "fixed"}
REPEATS = 5
RECORDS = 50_000

_SOAP = """<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><debit xmlns="urn:bank">
<reference>INT-{id}</reference><account>{account}</account><amount>{amount}</amount>
</debit></s:Body></s:Envelope>"""


def rules(fault: str, result: str) -> list[dict[str, object]]:
    """Each is tried on every reply, and only the last matches."""
    return [
        {"field": fault, "exists": True, "is": "failed"},
        {"field": f"{result}/state", "equals": "LATER", "is": "busy"},
        {"field": f"{result}/state", "equals": "BOOKED", "is": "succeeded"},
    ]


_RESULT = "/Envelope/Body/result"
JSON = {
    "body": {"reference": "INT-{id}", "debit": {"account": "{account}", "amount": "{amount}"}},
    "replies": rules("/errors", "/result"),
    "capture": {"debit": "/result/id"},
}
XML = {
    "body_format": "xml",
    "body": _SOAP,
    "replies": rules("/Envelope/Body/Fault", _RESULT),
    "capture": {"debit": f"{_RESULT}/id"},
}
# The stub's path, and the online service.
SERVICES = {"plain": ("0", {}), "JSON": ("json", JSON), "XML": ("xml", XML)}
# Each with its baseline, and the least ratio to that.
TARGETS = {"plain": ("release", 1), "JSON": ("plain", 0.85), "XML": ("plain", 0.7)}


def measure() -> dict[str, list[float]]:
    runs: dict[str, list[float]] = {name: [] for name in ("release", *SERVICES)}
    with (
        rig() as setup,
        Installation(new_database(setup.postgres), setup.system.folder) as released,
    ):
        for _ in range(REPEATS):
            runs["release"].append(contenders.centercut(released, f"{setup.stub}/0", RECORDS, **JOB))
            for name, (path, service) in SERVICES.items():
                job = JOB | {"service": service}
                runs[name].append(contenders.centercut(setup.system, f"{setup.stub}/{path}", RECORDS, **job))
            print(" ", ", ".join(f"{name} {rates[-1]:,.0f}/s" for name, rates in runs.items()))
        assert setup.system.sql("SELECT count(captured) FROM outcomes")[0][0] == 2 * REPEATS * RECORDS
    return runs


def main() -> None:
    runs = measure()
    print(f"  release{median(runs['release']):>8,.0f}/s")
    for name, (baseline, least) in TARGETS.items():
        ratios = [rate / base for rate, base in zip(runs[name], runs[baseline], strict=True)]
        print(
            f"  {name:<7}{median(runs[name]):>8,.0f}/s  {median(ratios):.2f} x {baseline}",
            f"({min(ratios):.2f} to {max(ratios):.2f})",
            verdict(median(ratios) >= least, f"{least}"),
        )
