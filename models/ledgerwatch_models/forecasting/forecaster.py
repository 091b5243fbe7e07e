"""The one entry point for forecasts: the command line, the backtest and the live service all come here."""

from collections.abc import Mapping, Sequence
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

from threadpoolctl import ThreadpoolController

from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.backbone import NEEDS_MODELS, Backbone, CachedBackbone
from ledgerwatch_models.forecasting.forecast import Forecast, Mode
from ledgerwatch_models.forecasting.impact import Impact
from ledgerwatch_models.forecasting.paper_modes import paper_forecast
from ledgerwatch_models.forecasting.store import Store
from ledgerwatch_models.history import History

MAX_HORIZON = 731


class Forecaster:
    """With a `cache` folder, no series is fitted twice, nor the backbone asked twice, on the same inputs."""

    def __init__(self, backbone: Backbone, mode: Mode = "impact", cache: Path | None = None) -> None:
        if mode not in get_args(Mode):
            raise InputError(f"{mode!r} is not a mode. The modes are {', '.join(get_args(Mode))}")
        if mode not in ("impact", "none") and not getattr(backbone, "takes_covariates", True):
            raise InputError(f"Mode {mode} needs a model that takes covariates. Use mode impact or none")
        self.backbone, self.mode = backbone, mode
        self._warned: set[str] = set()
        self._store = Store(Path(cache).expanduser() / "forecasts.sqlite") if cache else None
        self._threads = ThreadpoolController()

    def forecast(
        self,
        history: History,
        rows: Sequence[int],
        origin: date,
        days: int,
        calendar: Calendar,
        embeddings: Embeddings,
        profiles: Mapping[str, str],
    ) -> Forecast:
        """The series `rows` of `history` for `days` days from `origin`, from the days before it.

        A series with no known day is forecast as zero. A profile that `profiles` lacks is inferred.
        """
        if not 1 <= days <= MAX_HORIZON:
            raise InputError(f"A forecast covers 1 to {MAX_HORIZON} days, not {days}")
        backbone = CachedBackbone(self.backbone, self._store)
        if self.mode != "impact":
            return paper_forecast(
                self.mode, backbone, history.select(rows), origin, days, calendar, embeddings
            )
        if not find_spec("sklearn"):
            raise InputError(NEEDS_MODELS)
        _ = backbone.levels  # A model that cannot be found is reported now, not when a series first needs it.
        # On matrices this small, thread pools spend ten times the work fighting each other.
        with self._threads.limit(limits=1, user_api="blas"):
            impact = Impact(history, origin, days, calendar, embeddings, profiles, self.backbone, self._store)
            return impact.forecast(rows, self._warned)
