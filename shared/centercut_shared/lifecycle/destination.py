"""The one meaning of "the same destination": the same request for a record, sent to the same place.

An approval holds for one destination, and an idempotency key protects a resend only to the same one.
When in doubt, two destinations differ: that costs a new approval or a look at a doubt, and never a payment.
"""

import hashlib
import re
import secrets
from typing import Any

from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.formats import exact_json

_OF_SERVICE = {"url", "method", "headers", "body_format", "body", "proxy", "tls", "oauth2", "sign"}
# The nodes of another processing service may have other values for the same secrets.
_OF_JOB = {"exec_param", "processing_service"}
_PRIVATE_NODES = re.compile("run-[0-9a-f]{12}")


def private_processing_service() -> str:
    """A new name for the nodes of one `centercut run`. All such names count as one place.

    So that command must show in the definition whatever it changes of the values that it gives its nodes.
    """
    return f"run-{secrets.token_hex(6)}"


def destination_of(job: Job, service: OnlineService) -> dict[str, Any]:
    """All that decides what is sent and where. Defaults are left out, so that a new field changes nothing."""
    destination = {
        "method": service.method,
        **service.to_document(include=_OF_SERVICE, exclude_defaults=True),
        **job.to_document(include=_OF_JOB, exclude_defaults=True),
    }
    if service.batch:
        # Its other fields say how many go at once and how the reply is read.
        destination["batch"] = service.batch.to_document(include={"body"})
    if service.uses_minor_units:
        destination["currency"] = job.currency
    if _PRIVATE_NODES.fullmatch(job.processing_service):
        del destination["processing_service"]
    return destination


def destination_digest(job: Job, service: OnlineService) -> str:
    """Equal for the same destination. Approvals store it, so its form must not change."""
    destination = destination_of(job, service) | {"headers": dict(sorted(service.headers.items()))}
    return hashlib.sha256(exact_json.dumps(dict(sorted(destination.items()))).encode()).hexdigest()
