"""What the templates of the report and of the app can both use."""

from pathlib import Path
from typing import Any

import jinja2
import orjson

from ledgerwatch.report import alert_words, phrases
from ledgerwatch.wording import capital, counted


def environment(folder: Path, **options: Any) -> jinja2.Environment:
    """It escapes every value, since most hold the ledger's text."""
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder), autoescape=True, trim_blocks=True, **options
    )
    made.globals |= {"phrases": phrases, "alert_words": alert_words, "check_of": phrases.check_of}
    made.filters |= {
        "capital": capital,
        "count": "{:,}".format,
        "counted": counted,
        "day": phrases.day,
        "exact": phrases.exact,
        "json": lambda value: orjson.dumps(value).decode(),
        "month": phrases.month,
        "rounded": phrases.rounded,
        "sided": phrases.sided,
        "signed": phrases.signed,
    }
    return made
