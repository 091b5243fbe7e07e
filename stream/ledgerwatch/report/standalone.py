"""A page in one file, which fetches nothing and runs no script but its own."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import orjson

from ledgerwatch.report import phrases
from ledgerwatch.wording import counted

_ASSETS = Path(__file__).parent / "assets"


def write_page(path: Path, template: str, scripts: Sequence[str] = (), **values: Any) -> None:
    """`template` extends frame.html. `scripts` are joined into one module, after the chart's."""
    script = _joined("day_chart.js", *scripts)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.filters |= {
        "count": "{:,}".format,
        "counted": counted,
        "exact": phrases.exact,
        "rounded": phrases.rounded,
        "json": lambda value: orjson.dumps(value).decode(),
    }
    page = templates.get_template(template).render(
        values,
        phrases=phrases,
        style=_joined("theme.css", "page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, "utf-8", newline="\n")


def _joined(*names: str) -> str:
    return "\n".join((_ASSETS / name).read_text("utf-8") for name in names)
