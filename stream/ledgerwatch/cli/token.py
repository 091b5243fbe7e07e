"""`ledgerwatch token`."""

from datetime import timedelta
from typing import Annotated

import typer

from ledgerwatch.cli.options import Config
from ledgerwatch_models.errors import InputError


def token(
    name: Annotated[str, typer.Argument(help="The person or program, as the trail will name them.")] = "",
    viewer: Annotated[bool, typer.Option("--viewer", help="It can look, but not decide.")] = False,
    days: Annotated[int, typer.Option(min=1, max=3650, help="How long it lasts.")] = 365,
    show: Annotated[bool, typer.Option("--list", help="List current tokens, sessions and links.")] = False,
    revoke: Annotated[
        bool, typer.Option("--revoke", help="End all of NAME's, or the one with this id.")
    ] = False,
    config: Config = None,
) -> None:
    """Print a new token for the review app and its API."""
    from ledgerwatch.database import credentials, open_database
    from ledgerwatch.database.reviews import MAX_NAME
    from ledgerwatch.settings import load_settings

    name = name.strip()
    if not show and not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise InputError(f"give a NAME of up to {MAX_NAME} printable characters, or --list")
    with open_database(load_settings(config)) as database, database.writing() as connection:
        if show or revoke:
            found = [one for one in credentials.current(connection) if name in ("", one.name, one.id)]
            if revoke and not (name and found):
                raise InputError(f"no token, session or link has the name or id {name!r}. See --list")
            printed = []
            for one in found:
                if revoke:
                    credentials.revoke(connection, one)
                state = "revoked" if revoke else f"until {one.expires}"
                printed.append(f"{one.id}  {one.kind:<7}  {one.role:<8}  {state}  {one.name}")
        else:
            role: credentials.Role = "viewer" if viewer else "reviewer"
            printed = [credentials.issue(connection, "token", name, role, timedelta(days))]
    for line in printed:
        print(line)
