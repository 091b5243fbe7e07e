"""An OAuth issuer on loopback, which also verifies AWS signatures for the broker."""

import base64
import hashlib
import hmac
import json
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, quote, unquote_plus, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT_SECRET = "battery+horse%41:9"
AWS = {"AWS_ACCESS_KEY_ID": "MADEUPKEYID", "AWS_SECRET_ACCESS_KEY": "made-up-horse"}
REGION = "eu-west-1"


class Issuer(BaseHTTPRequestHandler):
    """A client id is a user of that name. If it starts with `brief`, its tokens last six seconds."""

    key = RSAKey.generate_key(2048, {"kid": "only", "use": "sig", "alg": "RS256"})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        login = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
        client, secret = map(unquote_plus, login.split(":", 1))
        if (secret, form["grant_type"]) != (CLIENT_SECRET, "client_credentials"):
            return self._answer(401, json.dumps({"error": "invalid_client"}))
        now, life = int(time.time()), 6 if client.startswith("brief") else 3600
        claims = {"sub": client, "aud": form.get("audience"), "iat": now, "exp": now + 1 + life}
        token = jwt.encode({"alg": "RS256", "kid": "only"}, claims, self.key)
        return self._answer(200, json.dumps({"access_token": token, "expires_in": life}))

    def do_GET(self):
        url = base64.urlsafe_b64decode(self.path.removeprefix("/") + "==").decode()
        self._answer(200 if _rightly_signed(url) else 403, "role")

    def _answer(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _rightly_signed(url):
    """By AWS's Signature Version 4, for connecting to a cluster in REGION. The URL is never opened."""
    query = dict(parse_qsl(urlsplit(url).query))
    signature, moment = query.pop("X-Amz-Signature"), query["X-Amz-Date"]
    del query["User-Agent"]
    scope = [moment[:8], REGION, "kafka-cluster", "aws4_request"]
    canonical = [
        "GET",
        "/",
        urlencode(sorted(query.items()), quote_via=quote),
        f"host:{urlsplit(url).netloc}",
    ]
    request = "\n".join([*canonical, "", "host", hashlib.sha256().hexdigest()])
    signed = "\n".join(
        ["AWS4-HMAC-SHA256", moment, "/".join(scope), hashlib.sha256(request.encode()).hexdigest()]
    )
    key = f"AWS4{AWS['AWS_SECRET_ACCESS_KEY']}".encode()
    for part in *scope, signed:
        key = hmac.digest(key, part.encode(), "sha256")
    return (key.hex(), query["Action"]) == (signature, "kafka-cluster:Connect")
