"""`ledgerwatch review`."""

from typing import Annotated, Literal

import typer

from ledgerwatch.cli.options import Config
from ledgerwatch_models.errors import InputError

Verdict = Literal["error", "one-off", "normal"]
"""As in `engine/published.py`, which takes too long to import for --help."""


def review(
    alert: Annotated[str, typer.Argument(help="The id of an alert or an incident.")],
    verdict: Annotated[Verdict | None, typer.Option(help="What it turned out to be.")] = None,
    comment: Annotated[str, typer.Option(help="Why. It may also be given alone.")] = "",
    reverse: Annotated[bool, typer.Option("--reverse", help="Take its verdict back.")] = False,
    config: Config = None,
) -> None:
    """Record a verdict, under your login name."""
    from ledgerwatch.database import entries, open_database, queue, reviews
    from ledgerwatch.database.credentials import login_name
    from ledgerwatch.settings import load_settings
    from ledgerwatch.wording import counted, printable

    if (verdict and reverse) or not (verdict or reverse or comment):
        raise InputError("give either --verdict or --reverse, or a --comment alone")
    if len(comment) > reviews.MAX_COMMENT:
        raise InputError(f"--comment is longer than {reviews.MAX_COMMENT:,} characters")
    # Bytes that are not UTF-8 reach Python as surrogates, which no database takes.
    alert, comment = (text.encode(errors="replace").decode() for text in (alert, comment))
    with open_database(load_settings(config), create=False) as database, database.writing() as connection:
        before = queue.of_ids(connection, [alert]) or queue.listed(connection, queue.Filter(incident=alert))
        if verdict:
            done = reviews.decide(connection, login_name(), [alert], verdict, comment)
            said = f"Marked {counted(len(done), 'alert')} as {verdict}."
        elif reverse:
            done = reviews.reverse(connection, login_name(), [alert], comment)
            said = f"Returned {counted(len(done), 'alert')} to the queue." if done else "It has no verdict."
        else:
            done = reviews.comment(connection, login_name(), [alert], comment)
            said = "Saved the comment."
        changed = {entry.alert for entry in entries.numbered(connection, done) if entry.kind != "comment"}
    replaced = [one for one in before if one.verdict and one.alert.alert in changed]
    print(said)
    for who, earlier, why in dict.fromkeys((one.who, one.verdict, one.comment) for one in replaced):
        print(printable(f"{who} had said {earlier}{f': {why}' if why else '.'}"))
