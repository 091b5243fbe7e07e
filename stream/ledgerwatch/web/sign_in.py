"""Three ways to a session: the link that `serve` prints, a token, and an OpenID Connect provider."""

import logging
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Annotated, Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from fastapi import APIRouter, Form, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from ledgerwatch.database import credentials
from ledgerwatch.database.credentials import Credential, Role
from ledgerwatch.settings import ServeSettings
from ledgerwatch.web.fields import Text
from ledgerwatch.web.guard import cookie_name
from ledgerwatch.web.visit import Visit, local

router = APIRouter(include_in_schema=False)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StartLink:
    """Signs in the person who started this process. It is stored nowhere, so it ends with the process."""

    name: str
    hours: float
    key: str = field(default_factory=lambda: secrets.token_urlsafe(32))
    made: float = field(default_factory=time.time)

    def accepts(self, key: str) -> bool:
        fresh = time.time() < self.made + self.hours * 3600
        return secrets.compare_digest(key.encode(), self.key.encode()) and fresh


def provider(settings: ServeSettings) -> Any:
    """Authlib checks the state, the nonce, and the signature, issuer, audience and expiry of the ID token."""
    if not settings.issuer:
        return None
    return OAuth().register(
        "provider",
        client_id=settings.client_id,
        client_secret=settings.client_secret.get_secret_value() if settings.client_secret else None,
        server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": " ".join(settings.scopes), "code_challenge_method": "S256", "timeout": 10},
    )


@router.get("/sign-in")
def sign_in(visit: Visit, key: Text = "", next: Text = "/") -> Response:
    link: StartLink | None = visit.request.app.state.link
    if key and link and link.accepts(key):
        return _open_session(visit, link.name, "reviewer", next)
    return _ask(visit, next, "That link has expired. Start the app again for a new one." if key else None)


@router.post("/sign-in")
def with_token(
    visit: Visit, token: Annotated[Text, Form()] = "", next: Annotated[Text, Form()] = "/"
) -> Response:
    with visit.reading() as connection:
        found = credentials.find(connection, "token", token.strip())
    if found:
        with suppress(credentials.Revoked):
            return _open_session(visit, found.name, found.role, next, found)
    return _ask(visit, next, "That token is mistyped, has expired or was revoked.")


@router.get("/sign-in/provider")
async def to_provider(visit: Visit, next: Text = "/") -> Response:
    request = visit.request
    if request.app.state.provider is None:
        return _ask(visit, next, "No identity provider is set up.")
    request.session["next"] = next
    callback = f"{visit.site.settings.serve.url}/sign-in/callback"
    try:
        redirect: Response = await request.app.state.provider.authorize_redirect(request, callback)
    except (httpx2.HTTPError, AuthlibBaseError, RuntimeError, ValueError) as error:
        log.warning("the identity provider cannot be used: %r", error)
        return _ask(visit, next, "Your identity provider cannot be reached. Try again in a moment.", 502)
    return redirect


@router.get("/sign-in/callback")
async def from_provider(visit: Visit) -> Response:
    request, settings = visit.request, visit.site.settings.serve
    if request.app.state.provider is None:
        return _ask(visit, "/", "No identity provider is set up.")
    target = request.session.pop("next", "/")
    try:
        claims = (await request.app.state.provider.authorize_access_token(request))["userinfo"]
    except (httpx2.HTTPError, AuthlibBaseError, KeyError, ValueError) as error:
        log.warning("a sign-in failed: %r", error)
        return _ask(visit, target, "Your identity provider did not confirm the sign-in. Try again.")
    # The trail must name one person for good, and people can often choose their other claims.
    name = (
        _verified_email(claims)
        or f"{claims.get('name') or claims.get('email') or ''} ({claims['sub']})".strip()
    )
    roles: dict[Role, list[str]] = {"reviewer": settings.reviewers, "viewer": settings.viewers}
    for role, allowed in roles.items():
        if _among(claims, allowed):
            return await run_in_threadpool(_open_session, visit, name, role, target)
    return _ask(visit, target, f"{name} is not among this ledger's reviewers or viewers.", 403)


@router.post("/sign-out")
def sign_out(visit: Visit) -> Response:
    if visit.user and visit.user.kind == "session":
        with visit.writing() as connection:
            credentials.revoke(connection, visit.user)
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(**_cookie(visit.site.settings.serve))
    return response


def _verified_email(claims: Mapping[str, Any]) -> str:
    return str(claims.get("email", "")).lower() if claims.get("email_verified") in (True, "true") else ""


def _among(claims: Mapping[str, Any], allowed: Sequence[str]) -> bool:
    known = {f"subject:{claims['sub']}"}
    for groups in claims.get("groups"), claims.get("roles"):
        known.update(f"group:{group}" for group in ([groups] if isinstance(groups, str) else groups or ()))
    email = _verified_email(claims)
    return any(
        one in known if one.startswith(("subject:", "group:")) else email and fnmatchcase(email, one.lower())
        for one in allowed
    )


def _ask(visit: Visit, target: str, fault: str | None, status: int = 401) -> Response:
    values = {"fault": fault, "target": local(target), "serve": visit.site.settings.serve}
    return visit.page(
        "sign_in.html", status if fault else 200, has_link=visit.request.app.state.link, **values
    )


def _open_session(
    visit: Visit, name: str, role: Role, target: str, token: Credential | None = None
) -> Response:
    settings = visit.site.settings.serve
    life = timedelta(hours=settings.session_hours)
    with visit.writing() as connection:
        secret = credentials.issue(connection, "session", name, role, life, token)
    response = RedirectResponse(local(target), 303)
    response.set_cookie(value=secret, max_age=round(life.total_seconds()), **_cookie(settings))
    return response


def _cookie(settings: ServeSettings) -> dict[str, Any]:
    # Strict would leave a person signed out when they follow a notification's link.
    secure = settings.url.startswith("https:")
    return {"key": cookie_name(settings), "httponly": True, "samesite": "lax", "secure": secure}
