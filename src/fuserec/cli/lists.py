"""The flags for reading another system's lists, which `evaluate` and `compare` share."""

from dataclasses import dataclass

from cyclopts import Parameter

from fuserec.io.lists import options as library


def _flag(name: str) -> str:
    return f"lists-{name}"


@Parameter(name="*", group="Reading the lists", negative_none=(), name_transform=_flag)
@dataclass(frozen=True, kw_only=True)
class ListOptions(library.ListOptions):
    __doc__ = library.ListOptions.__doc__
