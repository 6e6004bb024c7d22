"""The flags that filter a list, for every command that makes one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cyclopts import Parameter

from fuserec.cli.queries import IdList
from fuserec.errors import FuserecError


@Parameter(name="*", group="Filters")
@dataclass(frozen=True, kw_only=True)
class ItemFilters:
    """The filters that are the same for every list.

    Args:
        allow: List only this item. Repeat it for more.
        allow_file: List only the items in this file, one id a line.
        deny: Never list this item. Repeat it for more.
        deny_file: Never list the items in this file.
        where: A condition on the catalogue, such as brand=Acme or 'price<20'. Repeat it for more.
        max_per: The most items that share a value of a column, such as brand=2. Repeat it for more.
    """

    allow: IdList = None
    allow_file: Path | None = None
    deny: IdList = None
    deny_file: Path | None = None
    where: IdList = None
    max_per: IdList = None

    def files(self) -> list[Path]:
        """What these flags name to be read."""
        return [value for value in vars(self).values() if isinstance(value, Path)]

    def keywords(self) -> dict[str, Any]:
        """The same filters, as a query takes them in Python."""
        given = dict(vars(self))
        for name in ("allow", "deny"):
            given[name] = with_file(given[name], given.pop(f"{name}_file"))
        return given


@Parameter(name="*", group="Filters")
@dataclass(frozen=True, kw_only=True)
class UserFilters(ItemFilters):
    """The filters of lists that are for users.

    Args:
        deny_pairs: A table of users and items. None of them is listed for that user.
    """

    deny_pairs: Path | None = None


def with_file(ids: list[str] | None, file: Path | None) -> list[str] | None:
    """`ids`, and then those in `file`, which has one a line. None if there are neither."""
    if file is None:
        return ids
    try:
        lines = file.read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise FuserecError(f"{file} is not UTF-8 text.") from None
    return [*(ids or ()), *filter(str.strip, lines)]
