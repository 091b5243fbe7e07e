"""Opening balances and tie-outs in words, for the commands and the app."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from sqlalchemy import Connection

from ledgerwatch.database import Database, account_tree, chart, months, stated
from ledgerwatch.database import balances as stored_balances
from ledgerwatch.engine.books.balances import Balances, Difference, TieOut
from ledgerwatch.report import alert_words
from ledgerwatch.report.phrases import as_decimal, long_day
from ledgerwatch.wording import counted, printable, side_of, sum_of

SHOWN = 20


def sided(amount: int, currency: str = "") -> str:
    """`GBP 4,500.00 credit`, from millionths."""
    value = as_decimal(amount)
    return f"{sum_of(value, currency)} {side_of(value)}" if amount else "nil"


def subject(tie_out: TieOut) -> str:
    """Such as `The trial balance of UK Ltd at 31 March 2025`."""
    whose = f" of {tie_out.entity}" if tie_out.entity else ""
    return f"The trial balance{whose} at {long_day(tie_out.day)}"


def verdict(tie_out: TieOut) -> str:
    """What follows its `subject`."""
    differing, unknown = len(tie_out.differences), len(tie_out.unknown)
    if differing:
        text = f"differs in {differing:,} of {counted(differing + tie_out.agreed, 'account')}."
    elif unknown:
        text = f"matches in {tie_out.agreed:,} of {counted(tie_out.agreed + unknown, 'account')}."
    else:
        text = f"agrees ({counted(tie_out.agreed, 'account')})."
    if unknown:
        text += f" The opening balance is unknown for {counted(unknown, 'account')}."
    if tie_out.unlisted:
        text += f" It leaves out {counted(tie_out.unlisted, 'account')} with a balance."
    return text


def opening(balances: Balances, entity: str) -> str:
    """What a reader should know of the entity's opening balances, if anything."""
    openings = f"The opening balances of {entity}" if entity else "The opening balances"
    match balances.sources[entity]:
        case "unknown":
            began = long_day(balances.began[entity])
            return (
                f"{openings} are unknown, so each balance is only what has moved since {began}. "
                "Give --trial-balance one that is dated before that."
            )
        case "later trial balance":
            first = long_day(balances.days(entity)[0])
            return f"{openings} are unknown, so they are worked back from the trial balance of {first}."
    if not balances.is_whole(entity):
        return f"{openings} are known only for the accounts that the trial balance lists."
    return ""


def print_tie_outs(database: Database, unless: Sequence[str] = ()) -> list[str]:
    """Gives the sentences, which are printed only if they are not those."""
    with database.reading() as connection:
        said = _of_database(connection)
    if said != list(unless):
        print("", *map(printable, said), sep="\n", flush=True)
    return said


def _of_database(connection: Connection) -> list[str]:
    """How the stored trial balances fare, if there are any."""
    if not (days := stated.trial_balance_days(connection)):
        return []
    tree, last = account_tree.read(connection), months.last_day(connection)
    found = stored_balances.read(connection, tree, chart.read(connection).of())
    return [*sentences(found, tree.names), *waiting([day for _, day in days], last)]


def waiting(days: Iterable[int], last: int) -> list[str]:
    """For trial balances that are dated after the last day which has closed."""
    first = min((day for day in days if day > last), default=None)
    return [f"The trial balance at {long_day(first)} waits for the lines up to that day."] if first else []


def sentences(balances: Balances, names: Mapping[str, str]) -> Iterator[str]:
    """For each entity: its last trial balance, and how the earlier ones fared."""
    for entity in sorted(balances.began):
        if remark := opening(balances, entity):
            yield remark
        whose = f" of {entity}" if entity else ""
        tie_outs = [balances.tie_out(entity, day) for day in balances.days(entity)]
        if not tie_outs and not remark:
            yield f"The opening balances{whose} are known, and no later trial balance is due."
        shown: list[Difference] = []
        for tie_out in (one for one in tie_outs if one.differences or one is tie_outs[-1]):
            yield f"{subject(tie_out)} {verdict(tie_out)}"
            if shown and _gaps(tie_out.differences) == _gaps(shown):
                yield "  They differ by the same amounts as before."
            else:
                shown = tie_out.differences
                yield from _listed(shown, names)


def _gaps(differences: list[Difference]) -> list[tuple[object, int]]:
    return [(one.series, one.amount) for one in differences]


def _listed(differences: list[Difference], names: Mapping[str, str]) -> Iterator[str]:
    for one in differences[:SHOWN]:
        account, currency, _ = one.series
        yield (
            f"  {alert_words.account(account, names)} differs by {sided(one.amount, currency)}: "
            f"{sided(one.stated)} in the trial balance, {sided(one.ledger)} in the ledger."
        )
    if len(differences) > SHOWN:
        yield f"  and {len(differences) - SHOWN:,} more"
