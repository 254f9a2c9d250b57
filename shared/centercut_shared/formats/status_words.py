"""How services name a status, and the words in which it says that a payment is not simply done.

Replies and statements are both searched for them, but only to know when to ask for a rule.
"""

import re
from functools import lru_cache
from typing import Literal

Saying = Literal["refused", "cancelled", "waiting"]

# Names and values are compared in lower case, without what is neither a letter nor a digit.
SUBJECT = "payment|payout|transfer|transaction|trans|txn|tx|grp|charge|refund|order|request|response|job"
STATUS_NAME = re.compile(
    rf"(?:{SUBJECT})?(?:status|state|result|outcome|sts)(?:code)?|ack|(?:response|return)code"
)
_SAYINGS: dict[Saying, re.Pattern[str]] = {
    "refused": re.compile(
        r"(?<!no)(?<!without)(?:fail|error)|reject|declin|refus|denied|invalid|abort|expired|insufficient"
        r"|(?<!un)blocked|unsuccess|unauthori|forbidden|^not(?!if|e|ic)|^(?:nok|ko|nack|err|rjct|false)$"
    ),
    "cancelled": re.compile(r"cancel|void|revers|returned"),
    "waiting": re.compile(
        r"^pending|pending$|queued|processing$|inprogress|inprocess|intransit|waiting|submitted|scheduled"
        r"|initiated|^requires|onhold|(?:in|under)review|^(?:accepted|received|running|pdng|rcvd|acsp|actc)$"
    ),
}
LONGEST_STATUS = 60


def saying_of(value: str) -> Saying | None:
    return _saying_of_short(value) if len(value) <= LONGEST_STATUS else None


@lru_cache(maxsize=1024)
def _saying_of_short(value: str) -> Saying | None:
    return next((saying for saying, words in _SAYINGS.items() if words.search(plain_word(value))), None)


@lru_cache(maxsize=1024)
def plain_word(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())
