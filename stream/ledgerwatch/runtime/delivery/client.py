"""Posts alerts to every Alertmanager."""

import asyncio
import logging
import ssl
from collections.abc import Sequence

import httpx
import msgspec

from ledgerwatch.runtime.delivery.rounds import Posted
from ledgerwatch.settings import AlertmanagerSettings
from ledgerwatch_models.errors import InputError

log = logging.getLogger(__name__)
PATIENCE_SECONDS = 30
_BATCH = 250


class Alertmanagers:
    def __init__(self, settings: AlertmanagerSettings) -> None:
        self.urls = settings.urls
        self._faults: dict[str, str | None] = {}
        self._headers = {"Content-Type": "application/json"}
        if settings.token:
            self._headers["Authorization"] = f"Bearer {settings.token.get_secret_value()}"
        user, password = settings.username, settings.password
        self._auth = (user, password.get_secret_value()) if user and password else None
        try:
            self._tls = ssl.create_default_context(cafile=settings.ca_file)
        except OSError as error:
            raise InputError(f"alertmanager.ca_file: {settings.ca_file} cannot be loaded: {error}") from None

    async def post(self, alerts: Sequence[Posted], deadline: float) -> list[bool]:
        """Whether each took them all by `deadline`, on the event loop's clock. An empty list is a probe."""
        bodies = [msgspec.json.encode(alerts[at : at + _BATCH]) for at in range(0, len(alerts) or 1, _BATCH)]
        async with httpx.AsyncClient(
            auth=self._auth, headers=self._headers, verify=self._tls, timeout=None, trust_env=False
        ) as client:
            faults = await asyncio.gather(*(_fault(client, url, bodies, deadline) for url in self.urls))
        for url, fault in zip(self.urls, faults, strict=True):
            if fault and fault != self._faults.get(url):
                log.warning("Alertmanager at %s %s. Alerts wait, and are sent again.", url, fault)
            elif not fault and self._faults.get(url):
                log.info("Alertmanager at %s takes alerts again", url)
            self._faults[url] = fault
        return [not fault for fault in faults]


async def _fault(client: httpx.AsyncClient, url: str, bodies: list[bytes], deadline: float) -> str | None:
    """Quotes no response and no protocol error, since either may echo the credentials."""
    try:
        async with asyncio.timeout_at(deadline):
            for body in bodies:
                status = (await client.post(f"{url}/api/v2/alerts", content=body)).status_code
                if not httpx.codes.is_success(status):
                    return f"answered {status} {httpx.codes.get_reason_phrase(status)}"
    except httpx.ConnectError as error:
        return f"cannot be reached: {error}"
    except (httpx.HTTPError, OSError) as error:
        return f"did not answer ({type(error).__name__})"
    return None
