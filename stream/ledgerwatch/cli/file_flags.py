"""The flags of every command that reads the user's files. They override `[files]` in the settings."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer
from pydantic import ValidationError

from ledgerwatch.cli.options import Config
from ledgerwatch.ingest.files.options import (
    AccountFrom,
    DateOrder,
    DecimalMark,
    Field,
    FileOptions,
    RepeatedIds,
)
from ledgerwatch_models.errors import InputError

if TYPE_CHECKING:
    from ledgerwatch.settings import Settings


def _flag(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Reading files")


def _pairs(flag: str, form: str, pairs: list[str] | None) -> dict[str, list[str]]:
    values = defaultdict(list)
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{flag} {pair}: write {form}")
        values[key.strip()].append(value)
    return values


def _settings(
    config: Config = None,
    column: Annotated[
        list[str] | None,
        _flag(
            'Your name for a column, like account="GL code". Repeat a field to join columns.',
            metavar="FIELD=NAME",
        ),
    ] = None,
    dimension: Annotated[
        list[str] | None, _flag("Another column to find causes by.", metavar="COLUMN")
    ] = None,
    keep: Annotated[
        list[str] | None, _flag("Only rows with this value count.", metavar="COLUMN=VALUE")
    ] = None,
    ignore: Annotated[
        list[str] | None, _flag("Rows with this value do not count.", metavar="COLUMN=VALUE")
    ] = None,
    repeated_ids: Annotated[
        RepeatedIds | None, _flag("For an id with a second amount or day: replace or add.", metavar="MEANING")
    ] = None,
    overlap: Annotated[
        list[str] | None,
        _flag("What a file is to earlier ones: replace, window, add or merge.", metavar="[GLOB=]ANSWER"),
    ] = None,
    case_sensitive: Annotated[
        bool | None, _flag("Cash and CASH are two accounts.", "--case-sensitive")
    ] = None,
    account_from: Annotated[
        AccountFrom | None, _flag("With no account column: headings or file-name.", metavar="PLACE")
    ] = None,
    fill_down: Annotated[bool | None, _flag("A blank account or date is as above.", "--fill-down")] = None,
    date_order: Annotated[
        DateOrder | None, _flag("For 01/02/25: day-first, month-first or year-first.", metavar="ORDER")
    ] = None,
    decimal: Annotated[DecimalMark | None, _flag("For 1.234: point or comma.", metavar="MARK")] = None,
    flip_sign: Annotated[bool | None, _flag("Positive amounts are credits.", "--flip-sign")] = None,
    signed_columns: Annotated[bool | None, _flag("Debits and credits carry their own signs.")] = None,
    sheet: Annotated[str | None, _flag("The sheet that holds the history.", metavar="NAME")] = None,
    encoding: Annotated[str | None, _flag("Of text files, like cp1252.", metavar="NAME")] = None,
) -> "Settings":
    from ledgerwatch.settings import load_settings

    settings = load_settings(config)
    columns = _pairs("--column", "FIELD=NAME", column)
    if unknown := columns.keys() - get_args(Field):
        raise InputError(f"--column {min(unknown)}: no such field. They are {', '.join(get_args(Field))}")
    given = {"date_order": date_order, "decimal": decimal, "flip_sign": flip_sign, "sheet": sheet}
    given |= {"signed_columns": signed_columns, "encoding": encoding}
    given |= {"account_from": account_from, "fill_down": fill_down}
    given |= {"repeated_ids": repeated_ids, "case_sensitive": case_sensitive}
    merged = settings.files.model_dump()
    merged["columns"] |= columns
    merged["keep"] |= _pairs("--keep", "COLUMN=VALUE", keep)
    merged["ignore"] |= _pairs("--ignore", "COLUMN=VALUE", ignore)
    for glob, _, answer in (text.rpartition("=") for text in overlap or ()):
        merged["overlap"][glob or "*"] = answer
    merged["dimensions"] += tuple(dimension or ())
    merged |= {name: value for name, value in given.items() if value is not None}
    try:
        files = FileOptions.model_validate(merged)
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    return settings.model_copy(update={"files": files})


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces the command's `settings` parameter with --config and the flags above."""
    flags = inspect.signature(_settings).parameters
    own = [
        parameter
        for parameter in inspect.signature(command).parameters.values()
        if parameter.name != "settings"
    ]

    @wraps(command)
    def run(**arguments: Any) -> None:
        settings = _settings(**{name: arguments.pop(name) for name in flags if name in arguments})
        command(settings=settings, **arguments)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *flags.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
