"""How the audit log names someone whom the identity provider vouches for: `kim (sso:3fa9c21b)`.

A token's name has no space, so none can look like that. The tag stays the same when the provider's name for
the person changes, and tells two people of one name apart.
"""

import hashlib
import re

_TAG = re.compile(r" (\(sso:[0-9a-f]{8}\))$")


def name_for(person_id: str, name: str) -> str:
    tag = hashlib.sha256(person_id.encode()).hexdigest()[:8]
    legible = "".join(sign if sign.isprintable() and sign not in "/()" else "_" for sign in name)
    return f"{legible[:100]} (sso:{tag})"


def identity_of(name: str) -> str:
    """Equal for two names of one person."""
    tag = _TAG.search(name)
    return tag[1] if tag else name
