"""A company's identity provider, with a log of its calls and ways to make it misbehave."""

import json
import ssl
import threading
import time
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

import httpx
from joserfc import jwt
from joserfc.jwk import RSAKey

from tests.harness.waiting import free_port
from tests.sign_in import provider_site

CLIENT_ID, SECRET, AUDIENCE = "centercut", "s3cret-of-the-client", "centercut-api"
GROUPS = {"ada": ["audit", "it"], "olga": ["payments"], "otto": ["payments"], "vic": ["audit"]}


def claims_of(name):
    return {"sub": name, "preferred_username": name, "groups": GROUPS.get(name, ["canteen"])}


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class Company:
    def __init__(self, folder):
        self.port, self.calls, self.alter_id_token = free_port(), [], None
        # Another site than centercut's 127.0.0.1, as far as cookies go.
        self.url = f"http://localhost:{self.port}"
        self._site = provider_site.make_site(folder, self.url, claims_of)
        self.rotate_key()
        self.env = {
            "CENTERCUT_OIDC_ISSUER": self.url,
            "CENTERCUT_OIDC_CLIENT_ID": CLIENT_ID,
            "CENTERCUT_OIDC_CLIENT_SECRET": SECRET,
            "CENTERCUT_OIDC_AUDIENCE": AUDIENCE,
            "CENTERCUT_OIDC_ROLES": "audit=viewer, payments=operator,it=admin",
        }

    def start(self):
        self._server = make_server("127.0.0.1", self.port, self._answer, Server)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    @contextmanager
    def behind_tls(self, authority):
        """Gives the URL of a second issuer with the same keys, whose certificate is that authority's."""
        url, context = f"https://localhost:{(port := free_port())}", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("localhost").configure_cert(context)

        def describe(_, start_response):
            start_response("200 OK", [])
            addresses = dict.fromkeys(("issuer", "authorization_endpoint", "token_endpoint"), url)
            return [json.dumps(addresses | {"jwks_uri": f"{self.url}/.well-known/jwks.json"}).encode()]

        with make_server("127.0.0.1", port, describe, Server) as server:
            server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
            yield url
            server.shutdown()

    def trust(self, url):
        provider_site.register_client(CLIENT_ID, SECRET, f"{url}/admin/sign-in/callback")

    def rotate_key(self):
        self.key = RSAKey.generate_key(2048)
        provider_site.sign_with(self.key)

    def signed(self, claims, key=None, alg="RS256", header=None):
        given = {name: value for name, value in claims.items() if value is not None}
        header = {"alg": alg, "kid": self.key.thumbprint(), **(header or {})}
        return jwt.encode(header, given, key or self.key, [alg])

    def access_token(self, name, key=None, alg="RS256", **changes):
        """The provider's own are opaque, so this one is made here, with its key."""
        now = int(time.time())
        claims = {"iss": self.url, "aud": AUDIENCE, "iat": now, "exp": now + 600, **claims_of(name)}
        return self.signed(claims | changes, key, alg)

    def authorize(self, address, name):
        """What a person does there. Gives the address to which it returns the browser."""
        with httpx.Client(base_url=self.url, trust_env=False) as browser:
            browser.post("/login?next=/", data={"name": name})
            return browser.get(address).headers["location"]

    def _answer(self, environ, start_response):
        self.calls.append(environ["PATH_INFO"])
        answer = self._site(environ, start_response)
        if self.alter_id_token and environ["PATH_INFO"] == "/token/":
            tokens = json.loads(answer.content)
            id_token = self.alter_id_token(jwt.decode(tokens["id_token"], self.key).claims)
            answer.content = json.dumps(tokens | {"id_token": id_token})
        return answer
