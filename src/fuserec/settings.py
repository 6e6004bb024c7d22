"""A setting is declared once, as a field. Its flag, help, validation and saved form follow from that."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from fuserec.errors import FuserecError

if TYPE_CHECKING:
    from fuserec.data import Interactions

Values = Mapping[str, Any]
"""Some settings, by name."""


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
        """A copy with other values.

        Args:
            **changes: The new values, by name.
        """
        given = {name: getattr(self, name) for name in self.model_fields_set}
        return type(self)(**given | changes)

    def with_defaults(self, **values: Any) -> Self:
        """A copy with these values, except where one was given.

        Args:
            **values: The values, by name.
        """
        unset = {name: value for name, value in values.items() if name not in self.model_fields_set}
        return self.with_settings(**unset)

    def defaults_for(self, data: Interactions) -> Values:
        """The defaults that depend on the log, or on a preset.

        Args:
            data: The log.
        """
        return {}

    def resolved(self, data: Interactions) -> Self:
        """A copy with the defaults for this log.

        Args:
            data: The log.
        """
        return self.with_defaults(**self.defaults_for(data))

    def listed(self) -> str:
        """The settings that differ from their defaults, or all of them if they are few."""
        fields = type(self).model_fields
        words = []
        for name, field in fields.items():
            value = getattr(self, name)
            if isinstance(value, Settings):
                if value != field.default:
                    words.append(f"{name} ({value.listed()})")
            elif value is not None and (len(fields) <= 5 or value != field.default):
                words.append(f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}")
        return ", ".join(words)

    @classmethod
    def _explain(cls, fault: Any) -> str:
        name, reason = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            return f"{cls.__name__} has no setting {name!r}. It has: {', '.join(cls.model_fields)}."
        if fault["type"] == "value_error":
            return f"{reason.removesuffix('.')}."
        return f"{name} {reason.removeprefix('Input ')}, not {fault['input']!r}."
