"""`ledgerwatch generate-events`."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import orjson
import typer

from ledgerwatch.cli.options import Config
from ledgerwatch.cli.outputs import writing_to
from ledgerwatch.cli.simulate import FirstYear, Years
from ledgerwatch_models.errors import ServiceError

KEY_VARIABLE = "LEDGERWATCH_LLM_KEY"


def generate_events(
    endpoint: Annotated[
        str, typer.Option(help=f"An OpenAI-compatible base URL. A key goes in {KEY_VARIABLE}.")
    ],
    model: Annotated[str, typer.Option(help="The model's name at that endpoint.")],
    out: Annotated[Path, typer.Option(help="The JSON file to write.", dir_okay=False)],
    first_year: FirstYear = 2023,
    years: Years = 3,
    setting: Annotated[str, typer.Option(help="Whose calendar it is.")] = "a retailer in the United States",
    most_events: Annotated[int, typer.Option(min=1, max=40, help="In one year.")] = 40,
    anchor: Annotated[bool, typer.Option(help="Put known US events on their true dates.")] = True,
    attempts: Annotated[int, typer.Option(min=1, max=20, help="For each question.")] = 4,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds to wait for an answer.")] = 300,
    config: Config = None,
) -> None:
    """Have a language model write events and their impacts, for simulate --event-set."""
    from ledgerwatch.settings import load_settings
    from ledgerwatch_models.simulator.generation import generate_event_set
    from ledgerwatch_models.simulator.language_model import LanguageModel, NoValidAnswer

    load_settings(config)  # Nothing in them applies here, but a broken file is still reported.
    report = partial(print, file=sys.stderr)
    asked = LanguageModel(
        endpoint, model, os.environ.get(KEY_VARIABLE, "").strip(), attempts, timeout, report
    )
    span = range(first_year, first_year + years)
    with writing_to(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        try:
            event_set = generate_event_set(asked, span, setting, anchor, most_events, report)
        except NoValidAnswer as error:
            raise ServiceError(str(error)) from None
        out.write_bytes(orjson.dumps(event_set, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    print(f"{out}: {len(event_set['events'])} events")
