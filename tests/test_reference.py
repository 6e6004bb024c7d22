"""docs/api.md is made from the docstrings, so they must be whole and it must be current."""

from pkgutil import resolve_name

import fuserec
from docs import reference


def test_the_page_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "Run `make docs`."


def test_the_page_has_everything_that_the_package_exports():
    listed = [resolve_name(path) for path in reference.PATHS]
    assert [name for name in dir(fuserec) if getattr(fuserec, name) not in listed] == []


def test_everything_public_has_a_docstring():
    assert [entry.name for entry in reference.entries() if not entry.text] == []


def test_each_docstring_gives_exactly_the_arguments():
    faults = {
        entry.name: set(entry.signature.parameters) ^ {name for name, text in entry.described.items() if text}
        for entry in reference.entries()
        if entry.signature is not None
    }
    assert {name: arguments for name, arguments in faults.items() if arguments} == {}
