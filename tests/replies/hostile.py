"""Judges hostile replies with 64 MiB and three seconds of CPU to spare. Takes a file's URL and a server's."""

import json
import resource
import sys
import time

import psutil

from centercut_processing_service.call.transport import MAX_REPLY_BYTES
from centercut_shared.replies.content import Reply
from tests.replies.calling import client_for


def replies(file_url, server_url):
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    return {
        "billion laughs": f'<!DOCTYPE r [<!ENTITY e0 "ha">{laughs}]><r>&e12;</r>',
        "laughs in an attribute": f'<!DOCTYPE r [<!ENTITY e0 "ha">{laughs}]><r a="&e12;">BOOKED</r>',
        "laughs in UTF-16": f'<!DOCTYPE r [<!ENTITY e0 "ha">{laughs}]><r>&e12;</r>'.encode("utf-16"),
        "one long entity": f'<!DOCTYPE r [<!ENTITY e "{"x" * 100_000}">]><r a="{"&e;" * 50_000}">BOOKED</r>',
        "a small entity": '<!DOCTYPE r [<!ENTITY e "BOOKED">]><r>&e;</r>',
        "a local file": f'<!DOCTYPE r [<!ENTITY e SYSTEM "{file_url}">]><r>&e;</r>',
        "a remote DTD": f'<!DOCTYPE r SYSTEM "{server_url}"><r>BOOKED</r>',
        "a remote parameter": f'<!DOCTYPE r [<!ENTITY % p SYSTEM "{server_url}">%p;]><r>BOOKED</r>',
        "depth": "<r>" * 30_000 + "BOOKED" + "</r>" * 30_000,
        "a long namespace": f'<r xmlns="{"n" * 100_000}">BOOKED{"<a/>" * 30_000}</r>',
        "open comments": "<!--" * 60_000,
        "deep JSON": "[" * 200_000,
    }


def main():
    rules = [{"field": "/r", "equals": "BOOKED", "is": "succeeded"}]
    judge = client_for({"replies": rules, "capture": {"state": "/r"}}).judge

    def fate(body):
        verdict = judge.of_exchange(
            Reply(200, (body.encode() if isinstance(body, str) else body)[:MAX_REPLY_BYTES])
        )
        return verdict.state, verdict.captured

    fates = {"harmless": fate("<r>BOOKED</r>")}
    memory, seconds = psutil.Process().memory_info().vms + 64 * 2**20, int(time.process_time()) + 3
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    print(json.dumps(fates | {name: fate(body) for name, body in replies(*sys.argv[1:]).items()}))


if __name__ == "__main__":
    main()
