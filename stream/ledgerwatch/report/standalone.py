"""A page in one file, which fetches nothing and runs no script but its own."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from ledgerwatch.report.templates import environment

_ASSETS = Path(__file__).parent / "assets"


def write_page(path: Path, template: str, scripts: Sequence[str] = (), **values: Any) -> None:
    """`template` extends frame.html. `scripts` are joined into one module, after the chart's."""
    script = _joined("day_chart.js", *scripts)
    templates = environment(_ASSETS, undefined=jinja2.StrictUndefined)
    page = templates.get_template(template).render(
        values,
        style=_joined("theme.css", "page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, "utf-8", newline="\n")


def _joined(*names: str) -> str:
    return "\n".join((_ASSETS / name).read_text("utf-8") for name in names)
