"""/metrics, /healthz and /readyz."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CollectorRegistry
from prometheus_client.aiohttp import make_aiohttp_handler

from ledgerwatch.settings import MetricsSettings
from ledgerwatch_models.errors import ServiceError

log = logging.getLogger(__name__)
DEFAULT_PORTS = range(9464, 9480)
"""Without a configured port, each process on a host takes the first free one."""


@asynccontextmanager
async def serving(
    settings: MetricsSettings,
    registry: CollectorRegistry,
    unready: Callable[[], str | None],
    unhealthy: Callable[[], str | None] = lambda: None,
) -> AsyncIterator[None]:
    """Each function gives the reason, if there is one."""

    async def health(_: web.Request) -> web.Response:
        return _answer(unhealthy())

    async def readiness(_: web.Request) -> web.Response:
        return _answer(unhealthy() or unready())

    app = web.Application()
    routes = {"/metrics": make_aiohttp_handler(registry), "/healthz": health, "/readyz": readiness}
    app.add_routes([web.get(path, handler) for path, handler in routes.items()])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await _listen(runner, settings)
        log.info("Metrics are at http://%s:%d/metrics", *runner.addresses[0][:2])
        yield
    finally:
        await runner.cleanup()


def _answer(fault: str | None) -> web.Response:
    return web.Response(text=f"{fault or 'ok'}\n", status=503 if fault else 200)


async def _listen(runner: web.AppRunner, settings: MetricsSettings) -> None:
    for port in DEFAULT_PORTS if settings.port is None else [settings.port]:
        try:
            return await web.TCPSite(runner, settings.host, port).start()
        except OSError as error:
            cause = error.strerror
    raise ServiceError(f"Cannot serve metrics: {cause}. Set `host` or `port` under [metrics].")
