"""The HTTP client sends a request once, knows whether it may have left, and reads any reply."""

import asyncio
import gzip
import ssl
import zlib
from contextlib import ExitStack

import brotli
import psutil
import pytest
import trustme
from aiohttp import web
from urllib3.response import zstd

from centercut_processing_service.call.transport import NoAnswer, NoConnection
from tests.harness.receiver import APPLY_AND_CUT, Receiver
from tests.harness.waiting import free_port
from tests.real_services.servers import tinyproxy
from tests.replies.calling import client_for


def send(client, n=1):
    return client.send(client.prepare(n, f'{{"n": {n}}}'))


def port_of(call):
    return call.request.transport.get_extra_info("peername")[1]


@pytest.mark.parametrize("is_proxied", [False, True], ids=["direct", "proxy"])
@pytest.mark.parametrize("is_tls", [False, True], ids=["plain", "tls"])
async def test_a_call_that_is_cut_on_a_reused_connection_arrives_once(
    tmp_path, monkeypatch, is_tls, is_proxied
):
    service, context, ports = {}, None, []
    if is_tls:
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("localhost").configure_cert(context)
        authority.cert_pem.write_to_path(tmp_path / "ca")
        service["tls"] = {"ca_file": str(tmp_path / "ca")}

    def behave(call):
        ports.append(port_of(call))
        return APPLY_AND_CUT if call.headers["x-centercut-record"] == "2" else None

    with ExitStack() as stack:
        receiver = stack.enter_context(Receiver(context))
        receiver.behave = behave
        if is_proxied:
            monkeypatch.setenv("CENTERCUT_SECRET_A", "secret")
            proxy = stack.enter_context(tinyproxy(tmp_path, "secret"))
            service["proxy"] = proxy.replace("//", "//batch:${CENTERCUT_SECRET_A}@")
        for method in ("POST", "PUT", "PATCH", "DELETE", "GET"):
            client = client_for(service | {"url": receiver.url, "method": method})
            verdicts = [client.judge.of_exchange(await send(client, n)) for n in (1, 2, 3)]
            client.close()

            assert [verdict.state for verdict in verdicts] == ["succeeded", "in_doubt", "succeeded"]
            arrived = [call.headers["x-centercut-record"] for call in receiver.calls if call.method == method]
            assert arrived == ["1", "2", "3"]
            # Through a proxy and in the clear, each call has a connection of its own.
            assert (ports[-3] == ports[-2]) == (is_tls or not is_proxied)


async def test_it_is_in_doubt_although_the_second_try_would_find_no_server(receiver):
    def cut_and_go_down(call):
        call.request.transport.abort()
        return receiver._site.stop()

    client = client_for({"url": receiver.url})
    await send(client)
    receiver.behave = cut_and_go_down

    assert isinstance(await send(client, 2), NoAnswer)
    assert isinstance(await send(client, 3), NoConnection)


async def test_a_time_out_tells_a_handshake_from_an_answer_that_never_came(receiver):
    silent = await asyncio.start_server(
        lambda *ends: silent_ends.append(ends), "127.0.0.1", port := free_port()
    )
    silent_ends = []
    receiver.hold()
    async with silent:
        urls = f"https://127.0.0.1:{port}/", receiver.url
        unsent, unanswered = [await send(client_for({"url": url, "timeout_s": 0.6})) for url in urls]

    assert isinstance(unsent, NoConnection)
    assert unanswered.code == "TIMEOUT"


async def test_a_large_body_another_script_and_an_empty_header_arrive(receiver):
    client = client_for(
        {
            "url": receiver.url.replace("//", "//é.") + "/é?q=ü",
            "headers": {"X-Empty": "", "User-Agent": "{idempotency_key}"},
        }
    )
    record = '{"n":"%s"}' % ("x" * 1_000_000)

    assert (await client.send(client.prepare(1, record))).status == 200
    [call] = receiver.calls
    assert call.headers.getall("User-Agent") == [call.headers["Idempotency-Key"]]
    assert call.headers["Host"].startswith("xn--9ca.localhost")
    assert (call.path, call.body, call.headers["X-Empty"]) == ("/apply/%C3%A9?q=%C3%BC", record.encode(), "")


async def test_each_packing_is_unpacked_and_a_damaged_one_is_a_doubt(receiver):
    refusal, client = b'{"success": false}', client_for({"url": receiver.url})

    async def answer(coding, body):
        receiver.behave = lambda call: web.Response(body=body, headers={"Content-Encoding": coding})
        return await send(client)

    packers = {"gzip": gzip, "deflate": zlib, "br": brotli, "zstd": zstd}
    for coding, packer in packers.items():
        assert (await answer(coding, packer.compress(refusal))).body == refusal
    assert (await answer("UTF-8", refusal)).body == refusal
    assert isinstance(await answer("gzip", refusal), NoAnswer)


async def test_a_cancelled_call_and_a_closed_client_leave_no_socket(receiver):
    def sockets():
        connections = psutil.Process().net_connections()
        return [each for each in connections if each.raddr and each.raddr.port == receiver.port]

    client = client_for({"url": receiver.url})
    await asyncio.gather(*(send(client, n) for n in range(4)))
    receiver.hold()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(send(client), 0.1)
    assert 0 < len(sockets()) <= 4
    client.close()
    assert sockets() == []
