"""`helm test`: each service answers through the gateway, and a node is available. It changes nothing."""

import os

import httpx

headers = {"Authorization": f"Bearer {os.environ['CENTERCUT_TOKEN']}"}
gateway = httpx.Client(base_url=os.environ["CENTERCUT_URL"], headers=headers, timeout=30, trust_env=False)

for path in ("/jobs", "/executions", "/nodes", "/results", "/"):
    print(path, gateway.get(path, follow_redirects=True).raise_for_status().status_code)

nodes = gateway.get("/nodes", params={"limit": 1000}).json()["items"]
available = sorted(node["name"] for node in nodes if node["available"])
if not available:
    raise SystemExit("No node is available.")
print("Available nodes:", *available)
