"""Puts the app together."""

import hashlib
import secrets
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException
from starlette.middleware.sessions import SessionMiddleware

from ledgerwatch.database.conflicts import Overtaken
from ledgerwatch.database.reviews import UnknownAlert
from ledgerwatch.settings import Settings
from ledgerwatch.web import api, asking, sign_in
from ledgerwatch.web.guard import failure, guard
from ledgerwatch.web.keyring import Keyring
from ledgerwatch.web.pages import (
    accounts,
    alert,
    chart,
    corrections,
    decisions,
    duplicates,
    journal_tests,
    month_end,
    oversight,
    parties,
    precheck,
    queue,
    search,
    tuning,
    warnings,
)
from ledgerwatch.web.visit import Site
from ledgerwatch.wording import capital
from ledgerwatch_models.errors import InputError

MAX_BODY_BYTES = 1_000_000
_OWN, _SHARED = Path(__file__).parent / "assets", Path(__file__).parents[1] / "report" / "assets"
_ASSETS = {path.name: path for path in (*_OWN.iterdir(), _SHARED / "theme.css", _SHARED / "day_chart.js")}


def create_app(
    site: Site, link: sign_in.StartLink | None = None, tokens_of: Settings | None = None
) -> FastAPI:
    serve = site.settings.serve
    app = FastAPI(
        title="Ledgerwatch",
        version=version("ledgerwatch"),
        docs_url=None,  # Swagger's and ReDoc's pages load scripts from other hosts.
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
    )
    app.state.site, app.state.link, app.state.provider = site, link, sign_in.provider(serve)
    app.state.keyring = Keyring(site.database, tokens_of)
    if link:
        link.enrol(site.database)
    for module in (
        api,
        sign_in,
        queue,
        chart,
        journal_tests,
        alert,
        decisions,
        corrections,
        duplicates,
        precheck,
        parties,
        accounts,
        month_end,
        oversight,
        search,
        tuning,
        warnings,
    ):
        app.include_router(module.router)
    app.openapi = partial(_described, app.openapi)  # type: ignore[method-assign]
    app.get("/api/openapi.json", include_in_schema=False)(lambda: app.openapi())
    app.get("/healthz", include_in_schema=False)(lambda: "ok")
    app.get("/assets/{name}", include_in_schema=False)(_asset)
    for kind in HTTPException, InputError, RequestValidationError:
        app.add_exception_handler(kind, _explain)
    for reason in Overtaken, asking.Question:
        app.add_exception_handler(reason, asking.ask)
    if serve.issuer:
        # This cookie lasts only for the trip to the provider, which may end at another copy of the app.
        secret = serve.client_secret.get_secret_value() if serve.client_secret else secrets.token_hex()
        app.add_middleware(
            SessionMiddleware,
            secret_key=hashlib.sha256(f"sign-in {secret}".encode()).hexdigest(),
            session_cookie="ledgerwatch-sign-in",
            max_age=600,
            https_only=serve.url.startswith("https:"),
        )
    app.middleware("http")(guard)
    return app


def _described(describe: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """FastAPI knows the shapes of requests, and msgspec those of responses."""
    document = describe()
    document["components"]["schemas"] |= api.SCHEMAS
    return document


def _asset(name: str) -> FileResponse:
    if name not in _ASSETS:
        raise HTTPException(404)
    return FileResponse(_ASSETS[name])


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        message = "There is no such page." if error.detail == "Not Found" else error.detail
        return failure(request, error.status_code, message)
    if isinstance(error, RequestValidationError):
        faults = [
            f"{fault['loc'][-1]}: {fault['msg'].removeprefix('Value error, ')}" for fault in error.errors()
        ]
        return failure(request, 422, "; ".join(faults[:5]))
    return failure(request, 404 if isinstance(error, UnknownAlert) else 400, f"{capital(str(error))}.")
