"""Write api.md from the docstrings. `make docs` runs this."""

import dataclasses
import inspect
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from docstring_parser import Docstring, DocstringStyle, parse
from docstring_parser.attrdoc import AttributeDocstrings

import fuserec
import fuserec.models
from fuserec.auto.carts import Carts
from fuserec.ops import Plain
from fuserec.settings import Settings

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

`make docs` makes this page from the docstrings. An inherited method or setting is given once, under the
class that introduces it. A model lists only the settings that it adds or gives another default."""

MODELS = [f"fuserec.{name}" for name in sorted(dir(fuserec)) if name in fuserec.models.__all__]
PARTS = [type(part) for part in fuserec.Auto().parts.values() if not isinstance(part, fuserec.Model)]
BASKET_PARTS = [type(part).__name__ for part in Carts().parts.values()]
SECTIONS = {
    "Reading": ["fuserec.read", "fuserec.io.options.ReadOptions", "fuserec.Interactions"],
    "Fitting": [
        "fuserec.Auto",
        "fuserec.Model",
        "fuserec.training.run.Run",
        "fuserec.update",
        "fuserec.tune",
    ],
    "Using a model": [
        "fuserec.load",
        "fuserec.Recommender",
        "fuserec.ranking.Filters",
        "fuserec.to_pandas",
        "fuserec.forget",
        "fuserec.evaluate",
        "fuserec.evaluate_lists",
        "fuserec.io.lists.options.ListOptions",
        "fuserec.lock",
        "fuserec.serving.create_app",
        "fuserec.FuserecError",
    ],
    "Studies": ["fuserec.compare", "fuserec.study", "fuserec.studies.protocol.Protocol", "fuserec.report"],
    "Models": [
        "fuserec.models.Trained",
        *(path for path in MODELS if path not in ("fuserec.Model", "fuserec.Trained", "fuserec.update")),
    ],
    "Parts": ["fuserec.Part", *dict.fromkeys(f"{kind.__module__}.{kind.__name__}" for kind in PARTS)],
    "Carts": ["fuserec.auto.carts.Carts", *(f"fuserec.models.together.{name}" for name in BASKET_PARTS)],
    "Extending": [
        "fuserec.ranking.Factors",
        "fuserec.ranking.Neighbours",
        "fuserec.ranking.Weighting",
        "fuserec.ranking.Scorer",
        "fuserec.training.network.Network",
        "fuserec.testing.ModelContract",
    ],
}
PATHS = [path for paths in SECTIONS.values() for path in paths]
# A Network takes these from its device when it is made.
OPERATIONS = {name: getattr(Plain, name) for name in ("unit", "fuse", "bpr", "contrast")}
PROPERTIES = property, cached_property


class Entry(NamedTuple):
    """A function, class, method or property."""

    name: str
    value: Any

    @property
    def docstring(self) -> Docstring:
        return parse(inspect.getdoc(self.value) or "", DocstringStyle.GOOGLE)

    @property
    def text(self) -> str:
        docstring = self.docstring
        return f"{docstring.short_description or ''}\n\n{docstring.long_description or ''}".strip()

    @property
    def described(self) -> dict[str, str]:
        """What the docstring says of each argument."""
        return {one.arg_name.lstrip("*"): one.description or "" for one in self.docstring.params}

    @property
    def signature(self) -> inspect.Signature | None:
        """Without types. None for a property, or for a class whose arguments are not given this way."""
        value = self.value
        if isinstance(value, PROPERTIES) or (inspect.isclass(value) and not self.described):
            return None
        parameters = inspect.signature(value).parameters.values()
        return inspect.Signature(
            [one.replace(annotation=one.empty) for one in parameters if one.name not in ("self", "cls")]
        )

    def arguments(self) -> list[str]:
        return [f"- `{name}`: {one_line(text)}" for name, text in self.described.items()]


def one_line(text: str) -> str:
    return " ".join(text.split())


def own_classes(kind: type) -> list[type]:
    """The class and those of its bases that have no entry, less any that it inherits through an entry."""
    bases = kind.__mro__[1:]
    listed = [base for base in map(resolve_name, PATHS) if base in bases]
    ours = [one for one in kind.__mro__ if one.__module__.startswith("fuserec.")]
    return [one for one in ours if not any(issubclass(base, one) for base in listed)]


def members(kind: type) -> Iterator[Entry]:
    """The public methods and properties that a class introduces, other than tests."""
    own = own_classes(kind)
    inherited = {name for base in kind.__mro__ if base not in own for name in vars(base)}
    abstract = {name for base in kind.__mro__ for name in getattr(base, "__abstractmethods__", ())}
    implemented = abstract - getattr(kind, "__abstractmethods__", set())
    found = {name: value for one in reversed(own) for name, value in vars(one).items()}
    if kind.__name__ == "Network":
        found |= OPERATIONS
    for name, value in found.items():
        function = getattr(value, "__func__", value)
        is_member = inspect.isfunction(function) or isinstance(function, PROPERTIES)
        if is_member and name not in inherited | implemented and not name.startswith(("_", "test_")):
            yield Entry(name, function)


def attributes(kind: type) -> Iterator[str]:
    """Those with a docstring under them, other than settings and what a base with an entry describes."""
    for one in reversed(own_classes(kind)):
        for name, (text, _, _) in AttributeDocstrings().get_attr_docs(one).items():
            if name not in getattr(kind, "model_fields", ()):
                yield f"- **`{name}`** {one_line(text)}"


def settings(kind: type[Settings]) -> list[str]:
    """A table of those that the class adds, or gives another default."""
    bases = [base for base in map(resolve_name, PATHS) if base in kind.__mro__[1:]]
    nearest = max(bases, key=lambda base: len(base.__mro__), default=Settings)
    rows = []
    for name, field in kind.model_fields.items():
        earlier = nearest.model_fields.get(name)
        if earlier is not None and earlier.default == field.default:
            continue
        default, meaning = repr(field.default), field.description or ""
        if isinstance(field.default, Settings):
            given = field.default.model_dump(exclude_unset=True)
            listed = ", ".join(f"{key}={value!r}" for key, value in given.items())
            default = f"{type(field.default).__name__}({listed})"
            meaning = meaning or Entry(name, type(field.default)).docstring.short_description or ""
        rows.append(f"| `{name}` | `{default}` | {one_line(meaning)} |")
    return ["| Setting | Default | Meaning |", "|---|---|---|", *rows] if rows else []


def paragraphs(path: str) -> Iterator[str]:
    entry = Entry(path, resolve_name(path))
    yield f"### `{path}`"
    if entry.signature is not None and not dataclasses.is_dataclass(entry.value):
        yield f"`{path.rpartition('.')[2]}{entry.signature}`"
    yield entry.text
    yield "\n".join(entry.arguments())
    if not inspect.isclass(entry.value):
        return
    if issubclass(entry.value, Settings):
        yield "\n".join(settings(entry.value))
    lines = list(attributes(entry.value))
    for member in members(entry.value):
        lines.append(f"- **`{member.name}{member.signature or ''}`** {one_line(member.text)}")
        lines += [f"  {line}" for line in member.arguments()]
    yield "\n".join(lines)


def entries() -> Iterator[Entry]:
    """Everything on the page."""
    for path in PATHS:
        value = resolve_name(path)
        yield Entry(path, value)
        if inspect.isclass(value):
            yield from (Entry(f"{path}.{member.name}", member.value) for member in members(value))


def page() -> str:
    blocks = [INTRODUCTION]
    for title, paths in SECTIONS.items():
        blocks.append(f"## {title}")
        for path in paths:
            blocks += filter(None, paragraphs(path))
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
