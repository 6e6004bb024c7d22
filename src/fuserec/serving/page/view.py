"""The state of the page, which is its address."""

from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from fuserec.serving.schemas import MOST_CONDITIONS, Text

ROWS = 10  # on a page
MOST_PAGES = 99  # so that a list, with one more item to tell whether it goes on, is within MOST_K
MOST_IN_CART = 100

Shelf = Literal["for-you", "next", "again", "new", "cart", "history", "similar", "search", "customers"]


class View(BaseModel):
    """Any other field is ignored, as links gather them on their way."""

    show: Shelf = "for-you"
    user: Text = ""
    item: Text = ""
    """The one whose like are shown, or whose customers."""
    find: Text = ""
    cart: Annotated[list[Text], Field(max_length=MOST_IN_CART)] = []
    where: Annotated[list[Text], Field(max_length=MOST_CONDITIONS)] = []
    max_per: Annotated[list[Text], Field(max_length=MOST_CONDITIONS)] = []
    page: int = Field(1, ge=1, le=MOST_PAGES)

    column: Text = ""
    operator: Literal["=", "!=", "<", ">"] = "="
    value: Text = ""
    """With `column` and `operator`, what the form sends for a further condition."""

    @property
    def rows(self) -> slice:
        return slice((self.page - 1) * ROWS, self.page * ROWS)

    def fields(self, **changes: Any) -> list[tuple[str, str]]:
        """The query of the address with these changes."""
        state = self.model_copy(update=changes).model_dump(exclude_defaults=True)
        lists = {name: value if isinstance(value, list) else [value] for name, value in state.items()}
        return [(name, str(value)) for name, values in lists.items() for value in values]

    def link(self, **changes: Any) -> str:
        return "?" + urlencode(self.fields(**changes))

    def at(self, show: Shelf, **changes: Any) -> "View":
        """The top of another shelf, with the same customer, cart and filters."""
        return self.model_copy(update={"show": show, "item": "", "find": "", "page": 1} | changes)

    def toggling(self, field: str, value: str) -> str:
        """The link that adds a value to a list, or takes it out. A change of cart keeps the page."""
        values = getattr(self, field)
        changed = [one for one in values if one != value] if value in values else [*values, value]
        return self.link(**{field: changed}, page=self.page if field == "cart" and self.show != "cart" else 1)

    def with_condition(self) -> str:
        """The link that makes the form's condition one of `where`."""
        added = [f"{self.column}{self.operator}{self.value}"] if self.value else []
        where = list(dict.fromkeys([*self.where, *added]))
        return self.link(where=where, column="", operator="=", value="", page=1)
