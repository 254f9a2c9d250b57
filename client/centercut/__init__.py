"""The Python client of centercut. See docs/how-to/client.md."""

from centercut.client import Client
from centercut.errors import CentercutError, Refused, Unreachable

__all__ = ["CentercutError", "Client", "Refused", "Unreachable"]
