"""The chart's `oidc` values."""

from tests.deploy.chart import EVERYTHING, render, template
from tests.deploy.test_chart import environment, pod_specs


def test_the_services_get_the_issuer_and_only_web_admin_the_secret():
    pods = {name.removeprefix("centercut-"): spec for name, spec in pod_specs(render(EVERYTHING))}
    variables = {name: environment(spec) for name, spec in pods.items() if "env" in spec["containers"][0]}

    def having(name):
        return {pod for pod in variables if f"CENTERCUT_OIDC_{name}" in variables[pod]}

    assert having("ISSUER") == {"job-mgmt", "main-service", "server-mgmt", "aggregation", "web-admin"}
    assert having("CLIENT_SECRET") == {"web-admin"}
    assert variables["job-mgmt"]["CENTERCUT_OIDC_ROLES"] == "audit=viewer,payments=operator"


def test_no_group_is_root_and_no_issuer_means_no_variable():
    assert "roles" in template(oidc={"roles": {"it": "root"}}).stderr
    assert "CENTERCUT_OIDC" not in str(render())


def test_a_group_may_have_departments_and_only_the_provider_gets_the_private_authority():
    oidc = {"issuer": "https://id.example", "clientId": "cc", "caFile": "/ca.crt"}
    roles = {"hr": ["operator:HR", "operator:Payroll"], "it": "admin"}
    pods = dict(pod_specs(render(oidc=oidc | {"roles": roles})))
    variables = environment(pods["centercut-job-mgmt"])
    assert variables["CENTERCUT_OIDC_ROLES"] == "hr=operator:HR,hr=operator:Payroll,it=admin"
    assert (variables["CENTERCUT_OIDC_CA_FILE"], variables.get("SSL_CERT_FILE")) == ("/ca.crt", None)
