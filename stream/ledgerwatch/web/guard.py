"""Stands before every route: who is asking, and whether they may. A new route is closed to strangers."""

import logging
from urllib.parse import parse_qsl, urlsplit

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.middleware.base import RequestResponseEndpoint

from ledgerwatch.database import Database, DatabaseUnavailable
from ledgerwatch.database.credentials import Credential
from ledgerwatch.settings import ServeSettings
from ledgerwatch.web.keyring import Keyring
from ledgerwatch.web.visit import Site, Visit, address

log = logging.getLogger(__name__)
_PUBLIC = ("/sign-in", "/assets/", "/healthz")
_DECIDE_NOTHING = ("/sign-out", "/precheck", "/api/precheck")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_TYPED_BYTES = 100_000
_TITLES = {400: "That did not work", 403: "Not allowed", 404: "Not found", 503: "The database is away"}


async def guard(request: Request, onward: RequestResponseEndpoint) -> Response:
    request.state.typed = await _typed(request)
    try:
        response = await run_in_threadpool(_refusal, request) or await onward(request)
    except DatabaseUnavailable as error:
        log.warning("%s", error)
        response = failure(request, 503, "The database cannot be reached just now. Try again in a moment.")
    response.headers.update(_HEADERS)
    response.headers["Cache-Control"] = "no-cache" if request.url.path.startswith("/assets/") else "no-store"
    return response


def failure(request: Request, status: int, message: str) -> Response:
    if _is_api(request):
        return JSONResponse(
            {"detail": message}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None
        )
    title, typed = _TITLES.get(status, _TITLES[400]), request.state.typed
    return Visit(request).page("failure.html", status, title=title, message=message, typed=typed)


async def _typed(request: Request) -> str:
    """The comment in a form of our own, so that a page which refuses it can give it back."""
    is_form = request.headers.get("Content-Type", "").startswith("application/x-www-form-urlencoded")
    is_small = int(request.headers.get("Content-Length", _TYPED_BYTES)) < _TYPED_BYTES
    if not (is_form and is_small and _from_own_page(request, request.app.state.site.settings.serve)):
        return ""
    return dict(parse_qsl((await request.body()).decode(errors="replace"))).get("comment", "")


def cookie_name(settings: ServeSettings) -> str:
    """Browsers share a host's cookies among its ports, so each port has a name of its own."""
    url = urlsplit(settings.url)
    return f"{'__Host-' if url.scheme == 'https' else ''}ledgerwatch-{url.port or url.scheme}"


def session_of(request: Request) -> tuple[Credential, Database] | None:
    keyring: Keyring = request.app.state.keyring
    return keyring.find(
        "session", request.cookies.get(cookie_name(request.app.state.site.settings.serve), "")
    )


def _refusal(request: Request) -> Response | None:
    site: Site = request.app.state.site
    path, changes = request.scope["path"], request.method not in ("GET", "HEAD")
    has_token = request.headers.get("Authorization", "").lower().startswith("bearer ")
    user = request.state.user = None if path.startswith(_PUBLIC) else _user(request, has_token)
    if user is None and not path.startswith(_PUBLIC):
        if _is_api(request) or has_token:
            return failure(request, 401, "Give a current token as `Authorization: Bearer TOKEN`.")
        if changes:
            return failure(request, 401, "You are no longer signed in, so that was not saved. Sign in again.")
        return RedirectResponse(address("/sign-in", next=Visit(request).here()), 303)
    if changes and not (user and has_token) and not _from_own_page(request, site.settings.serve):
        return failure(request, 403, "That request came from another site, and was ignored.")
    if changes and user and user.role != "reviewer" and path not in _DECIDE_NOTHING:
        return failure(request, 403, "You can look, but not decide. Ask for the role of reviewer.")
    if "\0" in path:
        return failure(request, 404, "There is no such page.")
    return None


def _user(request: Request, has_token: bool) -> Credential | None:
    keyring: Keyring = request.app.state.keyring
    token = request.headers.get("Authorization", "")[len("Bearer ") :].strip()
    found = keyring.find("token", token) if has_token else session_of(request)
    return found[0] if found else None


def _from_own_page(request: Request, settings: ServeSettings) -> bool:
    """A browser sets both headers itself, and no page can change them. They tell ports apart, too."""
    if source := request.headers.get("Sec-Fetch-Site"):
        return source == "same-origin"
    return request.headers.get("Origin") in (settings.url, f"{request.url.scheme}://{request.url.netloc}")


def _is_api(request: Request) -> bool:
    return bool(request.scope["path"].split("/")[1:2] in (["api"], ["openapi.json"]))
