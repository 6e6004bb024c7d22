"""A file of an earlier format, as the present one would hold the same model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuserec.arrays import Rows

Arrays = dict[str, NDArray[Any]]
Header = dict[str, Any]

_PREFIXES = {
    "labels.": "log.",
    "history.": "log.",
    "factors.": "tables.factors.",
    "neighbours.": "tables.neighbours.",
    "bias": "tables.bias.values",
    "state.": "state.",
}


def from_format_1(old_arrays: Arrays, old: Header) -> tuple[Arrays, Header]:
    """Format 1 had distinct pairs for events, at most one table of each kind, and one list."""
    arrays = {
        prefix + name.removeprefix(old_prefix): array
        for name, array in old_arrays.items()
        for old_prefix, prefix in _PREFIXES.items()
        if name.startswith(old_prefix)
    }
    if "log.times" in arrays:
        owners = Rows(arrays["log.indptr"], arrays["log.indices"]).owners()
        order = np.lexsort((arrays["log.times"], owners))
        arrays["log.indices"], arrays["log.times"] = arrays["log.indices"][order], arrays["log.times"][order]
    kinds = {
        "factors": {"unit": old["unit_users"]},
        "neighbours": {"power": old["history_power"]},
        "bias": {},
    }
    tables = {name: about for name, about in kinds.items() if any(key.startswith(name) for key in old_arrays)}
    return arrays, {
        "info": _info(old["info"]),
        "log": {"integer_ids": old["integer_ids"], "ordered": False, "kinds": None, "reading": {}},
        "tables": tables,
        "terms": [{"table": name, "weighting": {}} for name in tables],
        "lists": {},
    }


def _info(old: Header) -> Header:
    """Only an update reads the blend, since the saved tables already have its weights."""
    if "settings" not in old:
        return old
    settings, validation = _settings(old["settings"]), old["validation"]
    if validation and "chosen" in validation:
        chosen = [name if name == "blend" else f"ridge.{name}" for name in validation["chosen"]]
        validation = {key: value for key, value in validation.items() if key != "cautious"} | {
            "chosen": chosen
        }
    return old | {"settings": settings, "validation": validation}


def _settings(old: Header) -> Header:
    blend = old.get("blend")
    if blend is None:
        return old | {"blend": None}
    # A popularity term that was not positive could leave a list in the order of ids.
    weights = {"popularity": max(blend["popularity"], 1e-3), "trend": blend["trend"]}
    item_powers, history_powers = {}, {}
    vectors = "hfgcl" if "hfgcl" in old else "factors"
    if old.get(vectors, True):
        weights[vectors], item_powers[vectors] = 1.0, blend["length_power"]
    for name in ("walk", "ridge"):
        if old.get(name):
            weights[name], item_powers[name] = blend[name]["weight"], blend[name]["target_power"]
            history_powers[name] = blend["history_power"]
    return old | {
        "blend": {"weights": {"new": weights}, "item_powers": item_powers, "history_powers": history_powers}
    }
