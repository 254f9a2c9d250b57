"""The chart as helm renders it, with no cluster."""

import json
import re
import subprocess
from importlib import import_module

import pytest

from centercut_shared.platform.app import create_app
from centercut_shared.platform.settings import Settings
from tests.deploy.chart import CHART, EVERYTHING, PRODUCTION, TRIAL, program, render, template
from tests.deploy.objects import environment, pod_specs


@pytest.fixture(scope="module")
def everything():
    return render(EVERYTHING)


@pytest.mark.parametrize("file", [TRIAL, EVERYTHING, PRODUCTION], ids=lambda file: file.stem)
def test_it_lints_and_renders_the_same_twice(file):
    lint = subprocess.run([program("helm"), "lint", "--strict", CHART, "-f", file], capture_output=True)
    assert lint.returncode == 0, lint.stdout
    assert render(file) == render(file)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"postgresql": {"password": "p"}}, "there is no default token"),
        ({"auth": {"existingSecret": "root"}}, "there is no default password"),
    ],
)
def test_there_are_no_default_credentials(values, words):
    assert words in template(None, **values).stderr


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"nodes": {"replica": 4}}, "replica"),
        ({"services": {"main": {"replicas": 1}}}, "main"),
        ({"processingServices": {"cards": {"autoscaling": {"kind": "KEDA"}}}}, "kind"),
        ({"auth": {"token": "short"}}, "token"),
        ({"auth": {"existingSecret": "as-well-as-the-token"}}, "auth"),
        ({"env": {"CENTERCUT_SECRET_KEY": "in plain sight"}}, "CENTERCUT_SECRET_KEY"),
        ({"nodes": {"terminationGracePeriodSeconds": 30}}, "terminationGracePeriodSeconds"),
        ({"nodes": {"autoscaling": {"kind": "keda"}}}, "prometheusUrl"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
        ({"httpRoute": {"enabled": True, "parentRefs": [{"name": "internal"}]}}, "host"),
        ({"httpRoute": {"enabled": True, "host": "centercut.example.com"}}, "parentRefs"),
        ({"httpRoute": {"requestTimeout": "1.5h"}}, "requestTimeout"),
        ({"postgresql": {"runAsUser": 0}}, "runAsUser"),
    ],
)
def test_a_wrong_value_is_refused_by_name(values, words):
    done = template(**values)
    assert done.returncode != 0
    assert words in done.stderr


def test_existing_secrets_leave_no_credential_in_the_release(everything):
    assert not [name for kind, name in everything if kind == "Secret" or "postgresql" in name]
    variables = environment(dict(pod_specs(everything))["centercut-job-mgmt"])
    assert variables["CENTERCUT_TOKEN"] == {"secretKeyRef": {"name": "centercut-root", "key": "token"}}
    assert variables["CENTERCUT_DATABASE_URL"] == {"secretKeyRef": {"name": "centercut-db-app", "key": "uri"}}


def test_a_new_version_or_token_restarts_the_services_and_not_the_database():
    before = render()
    for change in ({"image": {"tag": "2"}}, {"auth": {"token": "another-root-token"}}):
        after = render(**change)
        changed = {
            name for kind, name in after if after[kind, name].get("spec") != before[kind, name].get("spec")
        }
        assert {"centercut-main-service", "centercut-node-default"} <= changed
        assert "centercut-postgresql" not in changed


def test_every_pod_is_locked_down(everything):
    for name, spec in [*pod_specs(everything), *pod_specs(render())]:
        [container] = spec["containers"]
        assert spec["securityContext"]["runAsNonRoot"], name
        assert container["securityContext"]["readOnlyRootFilesystem"], name
        assert container["resources"]["requests"], name
        assert not spec["enableServiceLinks"], name
        assert spec["automountServiceAccountToken"] == ("serviceAccountName" in spec), name
        assert "envFrom" not in container or "-node-" in name


def test_every_user_id_can_be_left_to_the_platform():
    ids = {"runAsUser", "runAsGroup", "fsGroup"}
    assert all(ids < spec["securityContext"].keys() for _, spec in pod_specs(render()))
    specs = dict(
        pod_specs(
            render(
                podSecurityContext=dict.fromkeys(ids),
                postgresql={"runAsUser": None},
                batchJobs={"kubernetes": {"enabled": True}},
            )
        )
    )
    job_pod = json.loads(environment(specs["centercut-main-service"])["CENTERCUT_KUBERNETES_JOB_POD"])
    assert "centercut-postgresql" in specs
    for spec in [*specs.values(), job_pod["spec"]]:
        assert spec["securityContext"]["runAsNonRoot"]
        assert not ids & spec["securityContext"].keys()


def test_only_the_pod_watch_has_rights_by_default():
    roles = {name: item["rules"] for (kind, name), item in render().items() if kind.endswith("Role")}
    watch = {"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch"]}
    assert roles == {"centercut-server-mgmt": [watch]}


def test_jobs_in_another_namespace_give_no_right_in_this_one(everything):
    roles = [
        item for (kind, _), item in everything.items() if kind == "Role" and "jobs" in str(item["rules"])
    ]
    assert [role["metadata"]["namespace"] for role in roles] == ["batch"]
    variables = environment(dict(pod_specs(everything))["centercut-main-service"])
    assert variables["CENTERCUT_KUBERNETES_NAMESPACE"] == "batch"
    assert json.loads(variables["CENTERCUT_KUBERNETES_JOB_POD"])["spec"]["serviceAccountName"] == "reports"


def test_every_variable_is_a_setting(everything):
    known = {f"CENTERCUT_{field.upper()}" for field in Settings.model_fields} | {"CENTERCUT_HOST"}
    for name, spec in pod_specs(everything):
        if "gateway" not in name:
            assert {each for each in environment(spec) if each.startswith("CENTERCUT_")} <= known


def test_each_processing_service_has_its_stateful_set(everything):
    sets = {
        environment(item["spec"]["template"]["spec"])["CENTERCUT_PROCESSING_SERVICE"]: item
        for (kind, _), item in everything.items()
        if kind == "StatefulSet"
    }
    # An autoscaler's count must not be reset by an upgrade.
    replicas = {code: item["spec"].get("replicas") for code, item in sets.items()}
    assert replicas == {"default": None, "CARD_01": None, "loans": 0}
    assert "envFrom" not in sets["loans"]["spec"]["template"]["spec"]["containers"][0]
    scalers = [
        item for (kind, _), item in everything.items() if kind in ("ScaledObject", "HorizontalPodAutoscaler")
    ]
    scaled = {scaler["spec"]["scaleTargetRef"]["name"] for scaler in scalers}
    assert scaled == {sets[code]["metadata"]["name"] for code in ("default", "CARD_01")}


def test_long_and_odd_names_stay_valid_and_apart():
    codes = {code: {} for code in ("a.b", "a_b", "A-B", "_", "x" * 100, "x" * 101)}
    objects = render(name="r" * 53, processingServices=codes)
    assert sum(kind == "StatefulSet" for kind, _ in objects) == len(codes) + 2
    for _, name in objects:
        assert re.fullmatch(r"[a-z]([a-z0-9-]{0,50}[a-z0-9])?", name)


def test_the_gateway_routes_every_public_path_to_its_service(everything):
    configuration = everything["ConfigMap", "centercut-gateway"]["data"]["nginx.conf"]
    routes = re.findall(r"location ~ (\S+) \{ proxy_pass http://centercut-([a-z-]+):", configuration)
    settings = Settings(database_url="postgresql://unused", token="unused")
    for service in ("job-mgmt", "server-mgmt", "main-service", "aggregation", "processing-service"):
        module = import_module(f"centercut_{service.replace('-', '_')}.service")
        app = create_app(settings, [module.service])
        paths = set(app.openapi()["paths"]) - {"/healthz", "/readyz", "/metrics"}
        assert paths
        for path in paths:
            reached = [target for pattern, target in routes if re.search(pattern, path)]
            assert reached == ([] if service == "processing-service" else [service]), path


def test_the_service_monitor_reaches_every_service_and_nothing_else(everything):
    monitor = everything["ServiceMonitor", "centercut"]["spec"]
    [endpoint] = monitor["endpoints"]
    scraped = {
        name.removeprefix("centercut-")
        for (kind, name), item in (render() | everything).items()
        if kind == "Service"
        and monitor["selector"]["matchLabels"].items() <= item["metadata"]["labels"].items()
        and endpoint["port"] in [port["name"] for port in item["spec"]["ports"]]
    }
    assert scraped == {"job-mgmt", "server-mgmt", "main-service", "aggregation", "web-admin", "node"}
