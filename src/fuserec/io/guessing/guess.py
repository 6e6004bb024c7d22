"""The likeliest reading of a table, and the doubts about it."""

import shlex
from collections.abc import Collection
from typing import NamedTuple

from fuserec.io.evidence import Column, Columns
from fuserec.io.names import ID, ID_ROLES, ROLES, Role

AFTERWARDS = r".*(ship|deliver|end|updat|modif|due|return|paid|receiv).*"  # times that follow the event's


class Doubt(NamedTuple):
    """Why the evidence is too weak to go on."""

    reason: str
    flags: str
    """Those of the likeliest reading."""
    otherwise: str = ""


class Guess:
    """Hands out the roles that are still open.

    Args:
        free: The columns that have no role yet.
        found: Those that have.
        unused: The roles that the user has turned off.
        earlier: The names of an earlier log's columns. What it left unread stays so.
    """

    def __init__(
        self, free: list[Column], found: Columns, unused: Collection[Role], earlier: Collection[str]
    ) -> None:
        self.free, self.found, self.unused, self.earlier = free, found, unused, earlier
        self.doubts: list[Doubt] = []

    @property
    def has_ids(self) -> bool:
        return all(role in self.found for role in ID_ROLES)

    @property
    def open_roles(self) -> list[Role]:
        return [role for role in ROLES if role not in self.found and role not in self.unused]

    def take(self, role: Role, columns: list[Column]) -> None:
        if columns and role in self.open_roles:
            self.found[role] = columns
            self.free = [one for one in self.free if one not in columns]

    def take_one(self, role: Role, columns: list[Column]) -> None:
        """Several with an equal claim are a doubt."""
        best = sorted(columns, key=lambda one: unlikeliness(role, one))[:1]
        if len(columns) > 1 and role in self.open_roles:
            self.doubts.append(
                Doubt(f"{' and '.join(map(str, columns))} could each be the {role}", flag(role, best))
            )
        self.take(role, best)

    def suspect(self, role: Role, column: Column, reason: str) -> None:
        """Doubt a column that seems to have an open role, unless it only describes the user or the item."""
        if role in self.open_roles and not any(column.follows(self.found[each][0]) for each in ID_ROLES):
            self.take(role, [column])
            self.doubts.append(
                Doubt(f"{column} {reason}", flag(role, [column]), f"If not, pass --{role} none.")
            )


def flag(role: Role, columns: list[Column]) -> str:
    return f"--{role} {shlex.quote(','.join(column.option for column in columns))}"


def unlikeliness(role: Role, column: Column) -> tuple[bool, ...]:
    """What speaks against a column, with the weightiest sign first."""
    if role not in ID_ROLES:
        return column.filled_share < 0.9, column.is_named(AFTERWARDS)
    is_coded = column.is_named(f".+{ID}|sku|id.+")
    return not column.could_be_ids, column.is_unique, column.is_small, column.filled_share < 0.5, not is_coded
