"""An OpenID Connect provider on loopback: strict with its client, and able to misbehave."""

import base64
import hashlib
import json
import secrets
import threading
from collections import Counter
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote_plus, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from tests.harness.api import ok

CLIENT_ID = "memsteward-console"
DISCOVERY = "/.well-known/openid-configuration"


@cache
def private_key(name):
    """The name's first word is the key's kind."""
    return {
        "rsa": lambda: rsa.generate_private_key(65537, 2048),
        "weak": lambda: rsa.generate_private_key(65537, 1024),
        "ec": lambda: ec.generate_private_key(ec.SECP256R1()),
        "ed": ed25519.Ed25519PrivateKey.generate,
    }[name.split("-")[0]]()


def algorithm_of(name):
    return {"ec": "ES256", "ed": "EdDSA"}.get(name.split("-")[0], "RS256")


def public_jwk(name):
    algorithm = jwt.get_algorithm_by_name(algorithm_of(name))
    return {**algorithm.to_jwk(private_key(name).public_key(), as_dict=True), "kid": name}


def audience_of(admin):
    return f"urn:memsteward:{admin.tenant.name}"


class Provider(ThreadingHTTPServer):
    def __init__(self, clock, host="127.0.0.1", path=""):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer = f"http://{host}:{self.server_port}{path}"
        self.path = path
        self.clock = clock
        self.client_secret = secrets.token_urlsafe(12) + " +:%"
        self.key_names = ["rsa-1"]  # All are published, and the last signs.
        self.person = {"sub": "alice"}  # Who is signed in there, and any claims to replace.
        self.metadata = {}
        self.replies = {}  # By path: a function that gives (status, headers, body) instead.
        self.calls = Counter()
        self._redirect_uris, self._codes = set(), {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def trusted_by(self, admin, **settings):
        body = {
            "issuer": self.issuer,
            "audience": audience_of(admin),
            "client_id": CLIENT_ID,
            "client_secret": self.client_secret,
            "admin_roles": ["stewards"],
            **settings,
        }
        view = ok(admin.put("/v1/oidc", json=body))
        self._redirect_uris.add(view["redirect_uri"])
        return view

    def claims(self, **claims):
        """A claim given as None is left out."""
        now = int(self.clock().timestamp())
        every = {"iss": self.issuer, "sub": "alice", "iat": now, "exp": now + 3600, **claims}
        return {name: value for name, value in every.items() if value is not None}

    def sign(self, *, key=None, header=None, **claims):
        key = key or self.key_names[-1]
        payload, headers = (
            json.dumps(self.claims(**claims)).encode(),
            {"kid": key, **(header or {})},
        )
        return jwt.api_jws.encode(payload, private_key(key), algorithm_of(key), headers)

    def answer(self, path, fields, authorization):
        path = path.removeprefix(self.path)
        self.calls[path] += 1
        if path in self.replies:
            return self.replies[path]()
        if path == "/authorize":
            return self._authorize(fields)
        if path == "/token":
            return self._token(fields, authorization)
        if path == "/keys":
            return 200, {}, {"keys": [public_jwk(name) for name in self.key_names]}
        endpoints = {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.issuer}/authorize?realm=staff",
            "token_endpoint": f"{self.issuer}/token",
            "jwks_uri": f"{self.issuer}/keys",
        }
        return (200, {}, endpoints | self.metadata) if path == DISCOVERY else (404, {}, {})

    def _authorize(self, asked):
        required = {"response_type": "code", "code_challenge_method": "S256", "realm": "staff"}
        if not (
            required.items() <= asked.items()
            and asked["client_id"] == CLIENT_ID
            and asked["redirect_uri"] in self._redirect_uris
            and "openid" in asked["scope"].split()
        ):
            return 400, {}, {"error": "invalid_request"}
        code = secrets.token_urlsafe()
        self._codes[code] = asked
        reply = urlencode({"code": code, "state": asked["state"], "iss": self.issuer})
        return 302, {"Location": f"{asked['redirect_uri']}?{reply}"}, {}

    def _token(self, form, authorization):
        asked = self._codes.pop(form["code"], None)
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        if not self._is_client(form, authorization):
            return 401, {}, {"error": "invalid_client"}
        if not (
            asked
            and form["grant_type"] == "authorization_code"
            and form["redirect_uri"] == asked["redirect_uri"]
            and base64.urlsafe_b64encode(digest).decode().rstrip("=") == asked["code_challenge"]
        ):
            return 400, {}, {"error": "invalid_grant"}
        claims = {"aud": CLIENT_ID, "nonce": asked["nonce"], **self.person}
        return 200, {}, {"token_type": "Bearer", "id_token": self.sign(**claims)}

    def _is_client(self, form, authorization):
        if self.client_secret is None or "token_endpoint_auth_methods_supported" in self.metadata:
            given = (form.get("client_id"), form.get("client_secret"), authorization)
            return given == (CLIENT_ID, self.client_secret, None)
        pair = f"{CLIENT_ID}:{quote_plus(self.client_secret)}"
        return authorization == f"Basic {base64.b64encode(pair.encode()).decode()}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        posted = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        fields = dict(parse_qsl(posted or url.query))
        status, headers, body = self.server.answer(url.path, fields, self.headers["Authorization"])
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass
