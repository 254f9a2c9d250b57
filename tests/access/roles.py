"""The least role for every route of the API. A new route fails the walk until it is listed here."""

from fastapi.routing import iter_route_contexts

from centercut_cli.local.serve import ServiceName, load_service
from centercut_shared.platform.app import create_app
from centercut_shared.platform.settings import Settings

ROLES = ("anyone", "viewer", "operator", "admin", "root")

_DEFINITIONS = {
    "/online-services": "{code}",
    "/dtos": "{name}",
    "/layouts": "{name}",
    "/calendars": "{name}",
    "/schedules": "{name}",
    "/notifiers": "{name}",
    "/jobs": "{job_id}",
    "/batch-jobs": "{name}",
    "/chains": "{name}",
    "/triggers": "{target}",
}

_BY_ROLE = {
    "anyone": ["GET /healthz", "GET /readyz", "GET /metrics"],
    "viewer": [
        *(f"GET {path}" for path in _DEFINITIONS),
        *(f"GET {path}/{name}" for path, name in _DEFINITIONS.items()),
        "GET /whoami",
        "DELETE /whoami/session",
        "GET /jobs/{job_id}/acceptances/{acceptance_no}/approval",
        "GET /audit",
        "GET /attention",
        "GET /jobs/{job_id}/acceptances",
        "GET /jobs/{job_id}/acceptances/{acceptance_no}",
        "GET /executions",
        "GET /executions/hold",
        "GET /executions/{execution_id}",
        "GET /executions/{execution_id}/next-steps",
        "GET /runs",
        "GET /runs/{run_id}",
        "GET /runs/triggers/{target}",
        "GET /nodes",
        "GET /nodes/{name}",
        "GET /results",
        "GET /results/{execution_id}",
        "GET /results/{execution_id}/errors",
        "GET /results/{execution_id}/throughput",
    ],
    "operator": [
        "POST /jobs/{job_id}/acceptances",
        "POST /jobs/{job_id}/acceptances/{acceptance_no}/reconcile",
        "GET /jobs/{job_id}/acceptances/{acceptance_no}/reconciliation",
        "GET /jobs/{job_id}/acceptances/{acceptance_no}/reconciliation/findings",
        "GET /jobs/{job_id}/acceptances/{acceptance_no}/review",
        "POST /jobs/{job_id}/acceptances/{acceptance_no}/approve",
        "POST /jobs/{job_id}/acceptances/{acceptance_no}/reject",
        "POST /executions",
        "POST /executions/hold/release",
        "POST /executions/stop-all",
        "POST /executions/resume-all",
        "PATCH /executions/{execution_id}",
        "POST /executions/{execution_id}/stop",
        "POST /executions/{execution_id}/resume",
        "POST /executions/{execution_id}/cancel",
        "POST /executions/{execution_id}/reregister",
        "POST /executions/{execution_id}/resolve",
        "POST /probes",
        "POST /probes/reply",
        "GET /executions/{execution_id}/unclear-replies",
        "POST /attention/{item_id}/acknowledge",
        "POST /runs",
        "POST /runs/{run_id}/resume",
        "POST /runs/{run_id}/cancel",
        "PATCH /nodes/{name}",
        "DELETE /nodes/{name}",
        "GET /results/records",
        "GET /results/{execution_id}/records",
        "GET /results/{execution_id}/records/errors",
        "GET /results/jobs/{job_id}/acceptances/{acceptance_no}/records",
        "GET /results/jobs/{job_id}/acceptances/{acceptance_no}/records/{seq}",
    ],
    "admin": [
        *(f"{verb} {path}/{name}" for path, name in _DEFINITIONS.items() for verb in ("PUT", "DELETE")),
        "DELETE /jobs/{job_id}/acceptances/{acceptance_no}/records",
        "POST /jobs/{job_id}/erase",
        "POST /notifiers/{name}/test",
        "GET /tokens",
        "POST /tokens",
        "DELETE /tokens/{name}",
    ],
    "root": [
        "PUT /nodes/{name}/heartbeat",
        "POST /chunks",
        "POST /chunks/follow-up",
        "POST /chunks/halt",
        "POST /chunks/probe",
        "POST /chunks/terms",
    ],
}
LEAST_ROLE = {route: role for role, routes in _BY_ROLE.items() for route in routes}

API_SERVICES = [name for name in ServiceName if name != ServiceName.WEB_ADMIN]


def routes_by_name(names):
    """From the application itself, so that a route which is left out of the API's docs is found too."""
    services = [load_service(name) for name in names]
    app = create_app(Settings(database_url="postgresql://unused", token="unused"), services)
    found = iter_route_contexts(app.routes)
    return {f"{method} {route.path}": route for route in found for method in route.methods - {"HEAD"}}


def routes_of(names):
    return set(routes_by_name(names))
