"""What the first rows of a column show of it."""

import re
from functools import cached_property
from itertools import pairwise
from statistics import mode

from fuserec.io import kinds
from fuserec.io.names import ID, Role, plain
from fuserec.io.table import Table, shorten
from fuserec.io.values import MISSING, NO, YES

ENOUGH = 6  # rows, below which a pattern may be chance
NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
_FRACTION = re.compile(r"-?\d{1,5}[.,]\d*[1-9]\d*")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    rf"((19|20)\d\d[-/.年]\d\d?[-/.月]\d\d?日?|(19|20)\d\d[-/][01]\d|\d\d?[-/.]\d\d?[-/.](19|20)\d\d"
    rf"|\d\d?[-/]\d\d?[-/]\d\d|([a-z]{{3,9}},? )?(\d\d?\w{{0,2}}\W+)?{_MONTH}\W+\d[\w, /-]{{1,14}})"
    r"([t ,:_]+\d\d?[:.h].*)?|\d[\w./-]{5,}[t ,]+\d\d?:\d\d.*"
)
_STAMP = (
    r"([6-9]|1\d|2[01])\d{8}(\d{3}){0,3}([.,]\d+)?|1\.\d+e\+?(09|9|12|15|18)"  # Unix time, 1989 to 2039
    r"|1(\W\d{3}){3,4}|[34]\d{4}[.,]\d*[1-9]\d*"  # with marks for thousands; a spreadsheet's serial days
    r"|(199|20[0-4])\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?"
)


class Column:
    """One column of a table's sample, with its text in lower case."""

    def __init__(self, table: Table, position: int) -> None:
        self.table, self.position = table, position
        self.header = table.header[position] if table.header else ""
        self.name = plain(re.sub(r"(?<=.)[(\[].*?[)\]]", "", self.header))  # as in "Email (Billing)"

    def __str__(self) -> str:
        return shorten(self.header) if self.header else f"column {self.position + 1}"

    @cached_property
    def option(self) -> str:
        """What an option calls it."""
        is_clear = self.header.isprintable() and list(self.table.header or ()).count(self.header) == 1
        return self.header if is_clear and self.name else str(self.position + 1)

    @cached_property
    def cells(self) -> list[str]:
        place = self.position
        return [row[place].lower() if place < len(row) else "" for row in self.table.sample]

    @cached_property
    def values(self) -> list[str]:
        """The distinct cells that are not missing."""
        return [cell for cell in dict.fromkeys(self.cells) if cell not in MISSING]

    @property
    def filled_share(self) -> float:
        return sum(cell not in MISSING for cell in self.cells) / max(len(self.cells), 1)

    def is_named(self, pattern: str) -> bool:
        return re.fullmatch(pattern, self.name) is not None

    def holds(self, pattern: str | re.Pattern[str]) -> bool:
        """Whether its values are like this, but for a few strays."""
        some = self.values[:: len(self.values) // 30 + 1]
        return len(list(filter(re.compile(pattern).fullmatch, some))) >= 0.8 * len(some) > 0

    @cached_property
    def has_dates(self) -> bool:
        return self.holds(_DATE)

    @cached_property
    def has_times(self) -> bool:
        """Dates, or numbers of the size of a date."""
        return self.has_dates or (self.holds(_STAMP) and not self.is_named(rf".*({ID}|phone|mobile|isbn)"))

    @cached_property
    def has_events(self) -> bool:
        return len(self.values) <= 30 and kinds.are_mostly_events(self.values)

    @property
    def has_statuses(self) -> bool:
        ends = r"(\w+[-_ ])?(cancell?ed|refunded|returned|failed|voided|declined)"
        return len(self.values) <= 12 and any(re.fullmatch(ends, value) for value in self.values)

    @cached_property
    def has_answers(self) -> bool:
        return 0 < len(self.values) <= 6 and all(
            value in YES | NO or re.fullmatch(r"[-+]?[01]([.,]0+)?", value) for value in self.values
        )

    @cached_property
    def is_small(self) -> bool:
        """Whether it holds numbers such as ratings are."""
        return self.holds(r"[-+]?(\d|10)([.,]\d+)?")

    @cached_property
    def has_counts(self) -> bool:
        """Whether it holds numbers of which the commonest is 1, and half are small."""
        is_mostly_small = sum(len(cell) < 2 for cell in self.cells) > len(self.cells) / 2
        return is_mostly_small and mode(self.cells) == "1" and self.holds(r"\d+")

    @cached_property
    def negative_share(self) -> float:
        is_numbers = self.holds(NUMBER)
        return sum(cell.startswith("-") for cell in self.cells) / len(self.cells) if is_numbers else 0

    @property
    def takes_turns(self) -> bool:
        """Whether its values come back after others, as the ids at the top of a sorted file do not."""
        return sum(above != below for above, below in pairwise(self.cells)) > len(self.values)

    @property
    def is_few(self) -> bool:
        """Whether a few values take turns in it. Words are likelier than numbers to be no ids."""
        rows_for_each = 3 if self.holds(r"\D+") else 10
        return len(self.values) <= max(3, min(10, len(self.cells) / rows_for_each)) and self.takes_turns

    @property
    def is_unique(self) -> bool:
        return len(self.values) == len(self.cells) >= ENOUGH

    @cached_property
    def is_counter(self) -> bool:
        """Whether it numbers the rows, though some may have been deleted."""
        if not self.is_unique or not all(cell.isdecimal() and len(cell) < 19 for cell in self.cells):
            return False
        numbers = list(map(int, self.cells))
        return numbers == sorted(numbers) and numbers[-1] - numbers[0] < 3 * len(numbers)

    @cached_property
    def list_separator(self) -> str | None:
        """What parts the ids in its cells, if they are lists. An id then turns up at several places."""
        for separator in (mark for mark in "|;, " if mark in "".join(self.values[:100])):
            lists = [value.strip("[]{} ").split(separator) for value in self.values[:100]]
            places = {(part.strip(), place) for parts in lists for place, part in enumerate(parts)}
            ids = {part for part, _ in places}
            are_ids = all(re.search(r"\d", one) for one in ids)
            if sum(len(parts) > 1 for parts in lists) > len(lists) / 2:
                if len(places) > (1 if are_ids else 1.2) * len(ids) and (are_ids or separator != " "):
                    return separator
                if are_ids and len(set(map(len, lists))) > 1:
                    return separator
        if self.header.endswith(":token_seq"):
            return " "
        return "," if self.holds(r"\[.*\]") else None

    @cached_property
    def could_be_ids(self) -> bool:
        fractions = map(_FRACTION.fullmatch, self.values[:100])
        measures = self.has_answers or (self.holds(NUMBER) and any(fractions))
        return len(self.values) > 1 and not (measures or self.has_dates or self.has_events or self.is_counter)

    def follows(self, other: "Column") -> bool:
        """Whether it describes the other, as a category does an item: each of those has one of these."""
        pairs = [(key, cell) for key, cell in zip(other.cells, self.cells, strict=True) if key not in MISSING]
        repeats, strays = len(pairs) - len(other.values), len(set(pairs)) - len(other.values)
        return (
            len(self.values) > 1
            and repeats >= ENOUGH / 2
            and strays <= 0.05 * min(repeats, len(other.values))
        )


Columns = dict[Role, list[Column]]
