import httpx
import pytest

from tests.aggregation.seeding import seed_run


def test_a_download_streams_and_a_broken_one_does_not_pass_for_whole(system, web):
    job = system.define("http://localhost/")
    # Far more than the sockets on the way can hold, so the export is still under way at the purge.
    execution_id = seed_run(system, 600, body="json_build_object('n', repeat('x', 100000))", job_id=job)
    url, cookie = f"{web.url}/admin/executions/{execution_id}/download", f"centercut_token={system.token}"
    with httpx.stream("GET", url, headers={"Cookie": cookie}, timeout=60) as answer:
        chunks = answer.iter_bytes()
        next(chunks)
        system.call("DELETE", f"/jobs/{job}/acceptances/1/records")
        with pytest.raises(httpx.RemoteProtocolError):
            list(chunks)
