import shutil
import subprocess
from pathlib import Path

import yaml

from tests.deploy.chart import CHART, EVERYTHING, ROOT, program, render

CASES = Path(__file__).with_name("alerts_test.yaml")


def promtool(*arguments):
    done = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_rules_fire_when_they_should_and_only_then(tmp_path):
    rules = render(EVERYTHING)["PrometheusRule", "centercut"]["spec"]
    (tmp_path / "alerts.yaml").write_text(yaml.safe_dump(rules))
    promtool("check", "rules", tmp_path / "alerts.yaml", CHART / "files/alerts.yaml")
    promtool("test", "rules", shutil.copy(CASES, tmp_path))


def test_every_alert_is_tested_and_has_its_runbook_entry():
    [group] = yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"]
    checks = [
        check for case in yaml.safe_load(CASES.read_text())["tests"] for check in case["alert_rule_test"]
    ]
    assert {rule["alert"] for rule in group["rules"]} == {c["alertname"] for c in checks if c["exp_alerts"]}
    for rule in group["rules"]:
        page, _, anchor = rule["annotations"]["runbook_url"].partition("#")
        assert f"\n### {anchor}\n" in (ROOT / page).read_text().lower()
