"""A small OpenID Connect provider on loopback: discovery, keys, and the code flow with PKCE."""

import base64
import hashlib
import secrets
import time
from typing import Annotated
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

from fastapi import FastAPI, Form, Header, HTTPException
from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT, SECRET = "ledgerwatch", "se+cr%41et"
TENANT = "11111111-2222-3333-4444-555555555555"


def new_key():
    return RSAKey.generate_key(2048, {"kid": "only"})


class Provider:
    def __init__(self, url):
        self.url, self.app, self._key, self._grants = f"{url}/{TENANT}/v2.0", FastAPI(), new_key(), {}
        self._lookups = {}
        base = urlsplit(self.url).path
        self.app.get(f"{base}/.well-known/openid-configuration")(self._discovery)
        self.app.get(f"{base}/keys")(lambda: {"keys": [self._key.as_dict(private=False)]})
        self.app.post(f"{base}/token")(self._token)
        self.app.get(f"{base}/userinfo")(self._answering("userinfo"))
        self.app.post("/v1.0/me/getMemberObjects")(self._answering("graph"))

    def authorize(self, address, claims, key=None, access=None, **lookups):
        """A person signs in at `address`. Gives the address that they are sent back to.

        `access` is the claims of the access token, which gets the answers `userinfo` and `graph`.
        """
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
        access_token = secrets.token_hex()
        if access:
            own = {"iss": self.url, "sub": claims["sub"], "azp": CLIENT}
            access_token = jwt.encode({"alg": "RS256", "kid": "only"}, own | access, self._key)
        self._grants[code], self._lookups[access_token] = (
            (asked["code_challenge"], token, access_token),
            lookups,
        )
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def _answering(self, name):
        def answer(authorization: Annotated[str, Header()]):
            if name not in (lookups := self._lookups.get(authorization.split()[1], {})):
                raise HTTPException(403)
            return lookups[name]

        return answer

    def _discovery(self):
        paths = {
            "authorization_endpoint": "/authorize",
            "token_endpoint": "/token",
            "userinfo_endpoint": "/userinfo",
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
        challenge, token, access_token = self._grants.pop(code, (None, None, None))
        proof = base64.urlsafe_b64encode(hashlib.sha256(code_verifier.encode()).digest()).decode().rstrip("=")
        login = unquote_plus(base64.b64decode(authorization.split()[1]).decode())
        if proof != challenge or login != f"{CLIENT}:{SECRET}":
            raise HTTPException(400)
        return {"access_token": access_token, "token_type": "Bearer", "id_token": token}
