"""A stand-in for the Kubernetes API, for the faults that a real cluster does not show on demand."""

import asyncio
import json

from aiohttp import web


def status(code, message):
    return web.json_response({"kind": "Status", "code": code, "message": message}, status=code)


def kubeconfig(folder, url):
    file = folder / "kubeconfig"
    configuration = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": url.removesuffix("/apply")}}],
        "users": [{"name": "test", "user": {"token": "test"}}],
    }
    file.write_text(json.dumps(configuration))
    return {"KUBECONFIG": str(file), "CENTERCUT_KUBERNETES_NAMESPACE": "bank"}


class ApiServer:
    """The `behave` of a Receiver."""

    def __init__(self):
        self.objects = {"jobs": {}, "secrets": {}, "pods": {}}
        self.log = b""
        self.events = []
        self.watches = 0
        # By method and collection: the next call's answer, and whether the call still takes effect.
        self.faults = {}
        self.is_down = False

    async def __call__(self, call):
        if self.is_down:
            return status(503, "down")
        collection, _, name = call.request.path.partition("/namespaces/bank/")[2].partition("/")
        if "watch" in call.request.query:
            return await self._watch(call.request)
        answer, takes_effect = self.faults.pop((call.method, collection), (None, True))
        normal = self._serve(call, self.objects[collection], name) if takes_effect else None
        return normal if answer is None else answer

    def _serve(self, call, objects, name):
        if call.method == "POST":
            made = call.record
            if objects.setdefault(made["metadata"]["name"], made) is not made:
                return status(409, "already exists")
            made["metadata"]["uid"] = "uid"
            return web.json_response(made, status=201)
        if not name:
            return web.json_response({"metadata": {"resourceVersion": "1"}, "items": list(objects.values())})
        if name.endswith("/log"):
            return web.Response(body=self.log)
        if name not in objects:
            return status(404, "not found")
        return web.json_response(objects.pop(name) if call.method == "DELETE" else objects[name])

    async def _watch(self, request):
        response = web.StreamResponse()
        await response.prepare(request)
        self.watches += 1
        while request.transport and not self.is_down:
            if self.events:
                kind, resource = self.events.pop(0)
                await response.write(json.dumps({"type": kind, "object": resource}).encode() + b"\n")
                if kind == "ERROR":
                    break
            await asyncio.sleep(0.02)
        return response
