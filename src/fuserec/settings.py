"""A setting is declared once, as a field. Its flag, help, validation and saved form follow from that."""

from __future__ import annotations

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from fuserec.errors import FuserecError


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise FuserecError(" ".join(map(type(self)._explain, error.errors()))) from None

    def with_settings(self, **changes: Any) -> Self:
        """A copy with other values."""
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | changes)

    def with_defaults(self, **values: Any) -> Self:
        """A copy with these values, except where one was given."""
        return self.with_settings(
            **{name: v for name, v in values.items() if name not in self.model_fields_set}
        )

    @classmethod
    def _explain(cls, fault: Any) -> str:
        name, reason = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            return f"{cls.__name__} has no setting {name!r}. It has: {', '.join(cls.model_fields)}."
        if fault["type"] == "value_error":
            return f"{reason.removesuffix('.')}."
        return f"{name} {reason.removeprefix('Input ')}, not {fault['input']!r}."
