"""Who an OpenID Connect provider says that a person is. Each provider keeps the facts somewhere else."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import urljoin

import httpx2
from authlib.common.errors import AuthlibBaseError
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet

log = logging.getLogger(__name__)
Claims = Mapping[str, Any]
PROVIDER_FAULTS = (httpx2.HTTPError, AuthlibBaseError, JoseError, KeyError, RuntimeError, ValueError)
_PERSONAL_ACCOUNTS = "9188040d-6c67-4c5b-b112-36a304b66dad"
"""Microsoft's tenant for accounts that no organisation manages."""
_NAMED_GROUPS = 10


@dataclass(frozen=True)
class Person:
    subject: str
    called: str
    addresses: Sequence[str]
    """Those that the provider vouches for."""
    unverified: str
    groups: frozenset[str] | None
    """None if there are too many for a token, and they could not be fetched."""
    roles: frozenset[str]

    @property
    def name(self) -> str:
        """The trail must name one person for good, and people can often choose their other claims."""
        return self.addresses[0] if self.addresses else f"{self.called} ({self.subject})".strip()

    def is_among(self, rules: Sequence[str]) -> bool:
        return any(map(self._matches, rules))

    def refusal(self) -> str:
        """Why no rule matched, in terms that whoever keeps the settings can act on."""
        who = self.addresses[0] if self.addresses else self.called or "This account"
        said = [f"{who} is not among this ledger's reviewers or viewers."]
        if self.unverified:
            said.append(
                f"Your provider has not verified {self.unverified}, so no rule for addresses applies."
            )
        if self.groups is None:
            said.append("You are in too many groups for your provider to list. Ask for a role in this app.")
        elif named := sorted(self.groups | self.roles):
            more = ", and more" * (len(named) > _NAMED_GROUPS)
            said.append(f"Your groups and roles are {', '.join(named[:_NAMED_GROUPS])}{more}.")
        else:
            said.append("Your provider named no group or role.")
        return " ".join([*said, f"The rule for you alone is subject:{self.subject}"])

    def _matches(self, rule: str) -> bool:
        kind, _, value = rule.partition(":")
        if kind == "subject":
            return value == self.subject
        if kind == "group":
            # Keycloak gives a group's path. Its last part alone could be anyone's subgroup.
            return not {value, f"/{value}"}.isdisjoint({*(self.groups or ()), *self.roles})
        return any(fnmatchcase(address, rule.lower()) for address in self.addresses)


async def identify(provider: Any, token: Claims) -> Person:
    """`token` is the provider's answer, with the checked claims of its ID token under `userinfo`."""
    claims = await _with_userinfo(provider, token)
    addresses = _vouched_for(claims)
    email = str(claims.get("email") or "").lower()
    groups: frozenset[str] | None = _names(claims.get("groups"))
    if _is_entra(claims) and (claims.get("hasgroups") or "groups" in claims.get("_claim_names", ())):
        groups = await _groups_from_graph(provider, token)
    roles = _names(claims.get("roles"))
    for source in claims, await _access_claims(provider, token):
        for granted in source.get("realm_access"), source.get("resource_access", {}).get(provider.client_id):
            roles |= _names((granted or {}).get("roles"))
    called = str(claims.get("name") or email)
    return Person(claims["sub"], called, addresses, "" if email in addresses else email, groups, roles)


async def _with_userinfo(provider: Any, token: Claims) -> Claims:
    """Okta leaves `email_verified` and groups out of the ID token. Authlib checks whose answer this is."""
    claims: Claims = token["userinfo"]
    if "userinfo_endpoint" not in provider.server_metadata or _is_entra(claims):
        return claims
    try:
        more = dict(await provider.userinfo(token=token))
    except PROVIDER_FAULTS as error:
        log.warning("the identity provider's UserInfo cannot be read: %r", error)
        return claims
    if str(claims.get("email", more.get("email"))).lower() != str(more.get("email")).lower():
        more.pop("email_verified", None)  # It speaks of another address.
    return more | dict(claims)


def _vouched_for(claims: Claims) -> list[str]:
    """Entra never sends `email_verified`, and its `email` can be set to anything.

    A member's sign-in name must be in a domain that the tenant has proved its own. `xms_edov` says as much of
    `email`, for a guest too.
    """
    addresses, verified = [], claims.get("email_verified")
    if _is_entra(claims):
        verified = claims.get("xms_edov", verified)
        is_guest = claims.get("idp", claims["iss"]) != claims["iss"] or str(claims.get("acct", 0)) != "0"
        if not is_guest and claims["tid"] != _PERSONAL_ACCOUNTS:
            addresses.append(claims.get("preferred_username") or claims.get("upn"))
    if str(verified).lower() in ("true", "1"):
        addresses.append(claims.get("email"))
    return [address.lower() for address in addresses if isinstance(address, str) and "@" in address]


def _is_entra(claims: Claims) -> bool:
    """Its issuer is one tenant's, and names it."""
    return "oid" in claims and bool(claims.get("tid")) and claims["tid"] in claims["iss"].split("/")


async def _groups_from_graph(provider: Any, token: Claims) -> frozenset[str] | None:
    """Entra puts at most 200 in a token. Its UserInfo endpoint tells which cloud's Graph has the rest."""
    try:
        address = urljoin(provider.server_metadata["userinfo_endpoint"], "/v1.0/me/getMemberObjects")
        answer = await provider.post(address, token=token, json={"securityEnabledOnly": False})
        return _names(answer.raise_for_status().json()["value"])
    except PROVIDER_FAULTS as error:
        log.warning("a person's groups cannot be read from Microsoft Graph. Allow User.Read: %r", error)
        return None


async def _access_claims(provider: Any, token: Claims) -> Claims:
    """Keycloak puts roles in the access token alone. Others' tokens are not for us to read."""
    try:
        keys = KeySet.import_key_set(await provider.fetch_jwk_set())
        algorithms = provider.server_metadata.get("id_token_signing_alg_values_supported")
        claims = jwt.decode(token["access_token"], keys, algorithms).claims
    except PROVIDER_FAULTS:
        return {}
    own = token["userinfo"]["iss"], token["userinfo"]["sub"], provider.client_id
    return claims if (claims.get("iss"), claims.get("sub"), claims.get("azp")) == own else {}


def _names(claim: object) -> frozenset[str]:
    return frozenset(map(str, claim if isinstance(claim, list) else [claim] if claim else []))
