"""Kinds of flag that several commands have."""

from typing import Annotated, Any

from cyclopts import Parameter

OUTPUT = Parameter(name=("-o", "--output"))
Flag = Annotated[bool, Parameter(negative=())]
Words = Annotated[tuple[str, ...], Parameter(consume_multiple=True, negative=())]
Lengths = Annotated[
    tuple[int, ...],
    Parameter(name="-k", negative=(), help="The length of the lists. Repeat it for several lengths."),
]
Device = Annotated[str, Parameter(help="cpu, cuda, cuda:1 and so on, or auto for a GPU if there is one.")]
KERNELS = Parameter(help="tuned, float32 (tuned, with no bfloat16) or plain (ordinary PyTorch).")


def given(flags: object) -> dict[str, Any]:
    """The fields of `flags`, a dataclass, that the user gave."""
    return {name: value for name, value in vars(flags).items() if value is not None}


def varied_settings(words: tuple[str, ...]) -> dict[str, str]:
    """The name and the values in each of the `words` of --vary, such as dim=32,64."""
    pieces = (word.partition("=") for word in words)
    return {name: value for name, _, value in pieces}
