"""The app's sections, as its menu lists them."""

from typing import NamedTuple


class Section(NamedTuple):
    group: str
    name: str
    path: str
    also: tuple[str, ...] = ()
    """The other pages that belong to it."""

    def holds(self, path: str) -> bool:
        return "/" + path.split("/")[1] in (self.path, *self.also)


SECTIONS = (
    Section("Review", "Queue", "/", ("/alerts",)),
    Section("Review", "Warnings", "/warnings"),
    Section("Review", "To correct", "/corrections"),
    Section("Payments", "Duplicates", "/duplicates"),
    Section("Payments", "Check a run", "/precheck"),
    Section("Books", "Accounts", "/accounts", ("/account", "/journal", "/party", "/earlier")),
    Section("Books", "Month-end", "/month-end"),
    Section("Audit", "Journal tests", "/journal-tests"),
    Section("Audit", "Trail", "/trail"),
    Section("Set-up", "Checks", "/checks"),
    Section("Set-up", "Tuning", "/tuning"),
    Section("Set-up", "Types and roles", "/chart"),
    Section("Set-up", "Parties", "/parties"),
)


def sections(*, has_warnings: bool) -> list[Section]:
    """Books with no times of day never have a warning."""
    return [one for one in SECTIONS if has_warnings or one.path != "/warnings"]
