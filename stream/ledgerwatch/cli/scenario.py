"""`ledgerwatch scenario`"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ledgerwatch.cli.file_flags import reads_files
from ledgerwatch.cli.ledger_options import Calendars, Events, HistoryPath
from ledgerwatch.cli.options import day_option
from ledgerwatch.cli.outputs import keep_inputs, make_folder
from ledgerwatch_models.errors import InputError

if TYPE_CHECKING:
    from ledgerwatch.settings import Settings

Link = Literal["log", "relative", "logit"]


def _control(text: str, default: str, **more: Any) -> Any:
    return typer.Option(help=text, show_default=default, rich_help_panel="Controls", **more)


@reads_files
def scenario(
    settings: "Settings",
    history: HistoryPath,
    out: Annotated[Path, typer.Option(help="A folder for the forecasts and the report.", file_okay=False)],
    account: Annotated[str | None, typer.Option(help="The account to forecast.")] = None,
    start: Annotated[datetime | None, day_option("--from", help="The first day.")] = None,
    end: Annotated[datetime | None, day_option("--to", help="The last day.")] = None,
    source: Annotated[str | None, typer.Option(help="The past event.", metavar="ACCOUNT:START..END")] = None,
    currency: Annotated[str | None, typer.Option(help="For an account with several.")] = None,
    entity: Annotated[str | None, typer.Option(help="For a ledger with several.")] = None,
    events: Events = None,
    calendar: Calendars = None,
    model: Annotated[str | None, typer.Option(help="`timesfm`, or a model's name or folder.")] = None,
    native: Annotated[Path | None, typer.Option(help="Any model's forecast: date, q0.1, q0.5...")] = None,
    replay: Annotated[Path | None, typer.Option(help="A saved scenario.json, to repeat or adjust.")] = None,
    strength: Annotated[float | None, _control("How much of the response to expect.", "1")] = None,
    delay: Annotated[int | None, _control("Days before it begins.", "0")] = None,
    duration: Annotated[int | None, _control("Days over which it plays.", "0: the whole forecast")] = None,
    cap: Annotated[float | None, _control("The largest displacement, in link units.", "none")] = None,
    link: Annotated[
        Link | None, _control("Where it adds up.", "log if all is above 0, else relative")
    ] = None,
    target_link: Annotated[Link | None, _control("The account's own link.", "the source's")] = None,
    bounds: Annotated[tuple[float, float] | None, _control("For logit.", "none", metavar="LOW HIGH")] = None,
    period: Annotated[int | None, _control("Days in the source's season; 0 for none.", "7")] = None,
    trend: Annotated[
        int | None, _control("1 continues the source's slope; 0 holds it.", "1", min=0, max=1)
    ] = None,
    background: Annotated[int | None, _control("Days before the source to fit on.", "56")] = None,
) -> None:
    """Forecast an account as if a past event, its own or another's, happened again."""
    from ledgerwatch.offline import what_if
    from ledgerwatch.report.scenario import headline

    choices: dict[str, Any] = {"strength": strength, "delay": delay, "duration": duration, "cap": cap}
    choices |= {"link": link, "target_link": target_link, "bounds": bounds, "period": period}
    choices |= {"trend": None if trend is None else bool(trend), "background": background}
    for name in what_if.OUTPUTS:
        keep_inputs(out / name, *history, events, native)
    if replay and any((account, start, end, source, currency, entity, events, calendar, model, native)):
        raise InputError(
            "--replay keeps the saved account, days, source and forecast; only controls can change"
        )
    if replay:
        result = what_if.repeat(history, replay, settings=settings, **choices)
    elif account and start and end and source:
        choices |= {"currency": currency, "entity": entity, "events": events, "calendars": calendar or ()}
        choices |= {"model": model, "native": native, "settings": settings}
        result = what_if.scenario(history, account, start, end, source, **choices)
    else:
        raise InputError("a scenario needs --account, --from, --to and --source, or else --replay")
    make_folder(out)
    report = result.save(out)
    typer.echo(headline(result.scenario))
    typer.echo(f"Wrote {report}", err=True)
