"""A scenario's report: the source and its background, the signature, and both bands."""

from datetime import timedelta
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np

from ledgerwatch.report import scenario_chart
from ledgerwatch.report.scenario_chart import Chart, draw
from ledgerwatch_models.history import Floats, History
from ledgerwatch_models.scenarios.by_hand import Scenario
from ledgerwatch_models.scenarios.operator import displacement
from ledgerwatch_models.scenarios.record import digest

DAYS_BEFORE = 21
_ASSETS = files("ledgerwatch.report") / "assets"


def headline(scenario: Scenario) -> str:
    target, source = scenario.recipe.target, scenario.recipe.source
    native, steered = (
        _median(scenario, band).sum() for band in (scenario.native.quantiles, scenario.steered)
    )
    change = f" ({steered / native - 1:+.0%})" if native else ""
    return (
        f"{target.series.account}, {target.first} to {target.last}: daily medians add up to {steered:z,.2f}"
        f"{change} with an event like {source}, against {native:z,.2f} without."
    )


def write_scenario_report(path: Path, scenario: Scenario, history: History) -> None:
    """Where `history` has reached the scenario's days, the report shows what happened too."""
    target, levels = scenario.recipe.target, scenario.native.levels
    row = history.series.index(target.series)
    actual = history.select([row]).between(target.first - timedelta(DAYS_BEFORE), target.last).amounts[0]
    native, steered = _median(scenario, scenario.native.quantiles), _median(scenario, scenario.steered)
    templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    templates.filters["money"] = lambda amount: "" if np.isnan(amount) else f"{amount:z,.2f}"
    page = templates.from_string((_ASSETS / "scenario.html").read_text("utf-8")).render(
        scenario=scenario,
        recipe=scenario.recipe,
        band=f"q{levels[0]} to q{levels[-1]}",
        native=native.sum(),
        steered=steered.sum(),
        actual=actual[DAYS_BEFORE:].sum(),
        days=zip(
            (target.first + timedelta(day) for day in range(target.days)),
            *(native, steered, scenario.steered[:, 0], scenario.steered[:, -1], actual[DAYS_BEFORE:]),
            strict=True,
        ),
        forecast_chart=_forecast_chart(scenario, actual),
        source_chart=_source_chart(scenario),
        signature_chart=_signature_chart(scenario),
        digest=digest(scenario.evidence),
        frame=scenario_chart,
        style=(_ASSETS / "page.css").read_text("utf-8"),
    )
    path.write_text(page, "utf-8", newline="\n")


def _median(scenario: Scenario, quantiles: Floats) -> Floats:
    return np.array([np.interp(0.5, scenario.native.levels, day) for day in quantiles])


def _forecast_chart(scenario: Scenario, actual: Floats) -> Chart:
    target, blank = scenario.recipe.target, np.full((DAYS_BEFORE, len(scenario.native.levels)), np.nan)
    native, steered = (np.vstack([blank, band]) for band in (scenario.native.quantiles, scenario.steered))
    layers = {
        "band": native[:, [0, -1]].T,
        "steered-band": steered[:, [0, -1]].T,
        "median": _median(scenario, native),
        "steered": _median(scenario, steered),
        "actual": actual,
    }
    return draw(target.first - timedelta(DAYS_BEFORE), layers, target.days)


def _source_chart(scenario: Scenario) -> Chart:
    source, before = scenario.recipe.source, scenario.evidence.before_source
    layers = {
        "median": scenario.source_link.inverse(scenario.signature.background),
        "actual": np.r_[before, scenario.evidence.source],
    }
    return draw(source.first - timedelta(len(before)), layers, source.days)


def _signature_chart(scenario: Scenario) -> Chart:
    """On the target's dates: at the source's own pace, and as the controls deliver it."""
    recipe, response = scenario.recipe, scenario.signature.response
    days = max(recipe.source.days, recipe.target.days)
    curves = {"eventless": response, "steered": displacement(response, recipe.target.days, recipe.controls)}
    layers = {name: np.r_[0.0, curve, np.full(days - len(curve), np.nan)] for name, curve in curves.items()}
    return draw(recipe.target.first - timedelta(1), layers, days)
