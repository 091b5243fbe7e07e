"""Listens, and says how to get in."""

import contextlib
import gc
import socket
import threading
from dataclasses import replace

import uvicorn
from pydantic import HttpUrl

from ledgerwatch.database import DatabaseUnavailable
from ledgerwatch.database.credentials import login_name
from ledgerwatch.settings import LOOPBACK, ServeSettings, Settings
from ledgerwatch.web.app import create_app
from ledgerwatch.web.sign_in import StartLink
from ledgerwatch.web.visit import Site
from ledgerwatch_models.errors import ServiceError


def run(site: Site, listener: socket.socket, tokens_of: Settings | None = None) -> None:
    """Until it is interrupted. It also takes the tokens in the database that `tokens_of` names."""
    given = site.settings.serve.model_dump(exclude_unset=True)
    serve = ServeSettings(**given | {"port": listener.getsockname()[1]})
    site = replace(site, settings=site.settings.model_copy(update={"serve": serve}))
    # A shared server's output goes to logs, which are no place for a way in.
    alone = not serve.issuer and HttpUrl(serve.url).host in LOOPBACK
    link = StartLink(login_name(), serve.session_hours) if alone else None
    with site.database.reading() as connection:
        site.tree(connection)
    # A page of a large ledger makes many objects, and each full collection would go through every module's.
    gc.freeze()
    threading.Thread(target=warm_up, args=[site], daemon=True).start()
    config = uvicorn.Config(
        create_app(site, link, tokens_of), log_level="warning", access_log=False, server_header=False
    )
    if link:
        print(
            f"Open this link to review, as {link.name}:\n\n  {serve.url}/sign-in?key={link.key}\n", flush=True
        )
    else:
        way = "your identity provider" if serve.issuer else "a token from `ledgerwatch token NAME`"
        print(f"The review app is at {serve.url}. Sign in with {way}.", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def warm_up(site: Site) -> None:
    """Reads what pages keep in memory, so that in a large ledger the first of them need not wait."""
    with contextlib.suppress(DatabaseUnavailable), site.database.reading() as connection:
        tree, chart = site.tree(connection), site.charts(connection).of()
        for code in tree.codes:
            chart.nature(code)
        stored = tree.months.seen_by(connection)
        for month in stored.stored:
            stored.closing(month)


def listen(settings: ServeSettings, port: int | None = None) -> socket.socket:
    """Port 0 takes any that is free."""
    host, port = settings.host, settings.port if port is None else port
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise ServiceError(f"cannot listen on {host}:{port}: {error.strerror}. Try another --port") from None
    # Connections inherit it. Without it, each response waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
