"""What an execution needs from a person, in a sentence."""

from centercut_web_admin.api import Document
from centercut_web_admin.rendering import records

_BY_CAUSE = {
    "requested": "Stopped on request. Resume it to send the rest.",
    "trial": "The trial is over. Check its results, then resume it.",
    "error": "Stopped by the job's limit on errors. Look at them, then resume it.",
    "in_doubt": "Every doubt is resolved. Resume it to finish the round.",
    "service_unavailable": "The online service took no calls. Resume it once the service is back.",
    "unauthorized": "The online service refused the credentials. Correct them, then resume it.",
}


def advice_on(execution: Document) -> str | None:
    """None for an execution that goes on by itself, or has ended with every fate known."""
    status, doubts = execution["status"], execution["counts"]["in_doubt"]
    in_doubt = f"{records(doubts)} may or may not have been applied. Check with the service, then resolve."
    if status == "abnormal_termination":
        return "The engine could not go on. Remove the cause, then resume it."
    if doubts and (status == "cancelled" or (status == "stopped" and execution["cause"] == "in_doubt")):
        return in_doubt
    if status == "stopped" and (advice := _BY_CAUSE.get(execution["cause"])):
        return f"{advice} {in_doubt}" if doubts else advice
    return None
