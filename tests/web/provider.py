"""A small OpenID Connect provider on loopback: discovery, keys, and the code flow with PKCE."""

import base64
import hashlib
import secrets
import time
from typing import Annotated
from urllib.parse import parse_qsl, urlencode, urlsplit

from fastapi import FastAPI, Form, Header, HTTPException
from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT, SECRET = "ledgerwatch", "secret"


def new_key():
    return RSAKey.generate_key(2048, {"kid": "only"})


class Provider:
    def __init__(self, url):
        self.url, self.app, self._key, self._grants = url, FastAPI(), new_key(), {}
        self.app.get("/.well-known/openid-configuration")(self._discovery)
        self.app.get("/keys")(lambda: {"keys": [self._key.as_dict(private=False)]})
        self.app.post("/token")(self._token)

    def authorize(self, address, claims, key=None):
        """A person signs in at `address`. Gives the address that they are sent back to."""
        assert address.startswith(f"{self.url}/authorize?")
        asked, code, now = dict(parse_qsl(urlsplit(address).query)), secrets.token_hex(), int(time.time())
        usual = {
            "iss": self.url,
            "aud": asked["client_id"],
            "nonce": asked["nonce"],
            "iat": now,
            "exp": now + 60,
        }
        token = jwt.encode({"alg": "RS256", "kid": "only"}, usual | claims, key or self._key)
        self._grants[code] = asked["code_challenge"], token
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def _discovery(self):
        paths = {
            "authorization_endpoint": "/authorize",
            "token_endpoint": "/token",
            "jwks_uri": "/keys",
            "issuer": "",
        }
        described = {name: self.url + path for name, path in paths.items()}
        return described | {"id_token_signing_alg_values_supported": ["RS256"]}

    def _token(
        self,
        code: Annotated[str, Form()],
        code_verifier: Annotated[str, Form()],
        authorization: Annotated[str, Header()],
    ):
        challenge, token = self._grants.pop(code, (None, None))
        proof = base64.urlsafe_b64encode(hashlib.sha256(code_verifier.encode()).digest()).decode().rstrip("=")
        if proof != challenge or base64.b64decode(authorization.split()[1]).decode() != f"{CLIENT}:{SECRET}":
            raise HTTPException(400)
        return {"access_token": secrets.token_hex(), "token_type": "Bearer", "id_token": token}
