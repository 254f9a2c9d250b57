import os

import pytest

from tests.cluster.release import Release, run

# These act on the current kube context, so only `make test-cluster` collects them.
collect_ignore_glob = [] if os.environ.get("CENTERCUT_TEST_IMAGE") else ["test_*.py"]


@pytest.fixture(scope="session")
def release(request, tmp_path_factory):
    release = Release(tmp_path_factory.mktemp("release"))
    run("kubectl", "create", "namespace", release.namespace)
    try:
        release.kubectl(
            "label", "namespace", release.namespace, "pod-security.kubernetes.io/enforce=restricted"
        )
        release.kubectl(
            "create", "secret", "generic", "bank", "--from-literal=CENTERCUT_SECRET_BANK=open-sesame"
        )
        release.install()
        release.start_bank()
        with release.connected():
            yield release
    finally:
        if request.session.testsfailed:
            print(release.kubectl("get", "pods,jobs"))
            print(release.kubectl("get", "events", "--field-selector=type=Warning"))
        if not os.environ.get("CENTERCUT_TEST_KEEP"):
            run("kubectl", "delete", "namespace", release.namespace, "--wait=false")
