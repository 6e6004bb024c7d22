"""Learn boosted trees with LightGBM, and turn them into arrays."""

import io
import json
import math
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fuserec import progress
from fuserec.arrays import Floats, Mask
from fuserec.kernels.threads import thread_count
from fuserec.ranking.trees import Trees

SETTINGS: dict[str, Any] = {
    "objective": "binary",
    "num_iterations": 150,
    "learning_rate": 0.08,
    "num_leaves": 15,
    "min_data_in_leaf": 200,
    "feature_fraction": 0.4,
    "lambda_l2": 30,
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
_PROGRAM = Path(__file__).with_name("lightgbm_process.py")

Node = dict[str, Any]
"""As LightGBM writes it: a split with two children, or a leaf."""


class Examples(NamedTuple):
    """A row for each entry of some shortlists."""

    features: Floats
    scores: Floats
    """The first stage's log odds, which the trees add to."""
    hits: Mask


def learn(examples: Examples, seed: int, seconds: float = math.inf) -> Trees | None:
    """None if it takes more than these seconds, or LightGBM cannot run here."""
    settings = SETTINGS | {"seed": seed % 2**31, "num_threads": thread_count()}
    arrays = io.BytesIO()
    np.savez(arrays, **examples._asdict())
    command = [sys.executable, "-P", str(_PROGRAM), json.dumps(settings)]
    timeout = seconds if math.isfinite(seconds) else None
    try:
        done = subprocess.run(command, input=arrays.getbuffer(), capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        return None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        progress.say(
            f"The model will have no trees, as LightGBM failed with status {done.returncode}. {reason}"
        )
        return None
    return as_arrays(json.loads(done.stdout), SETTINGS["num_leaves"] - 1)


def as_arrays(roots: list[Node], splits: int) -> Trees:
    """Trees with at most so many splits. In a smaller one, no row reaches the spare ones."""
    shape = len(roots), splits
    trees = Trees(
        np.zeros(shape, np.int32),
        np.zeros(shape, np.float32),
        np.full(shape, splits, np.int32),
        np.full(shape, splits, np.int32),
        np.zeros((len(roots), splits + 1), np.float32),
    )
    for tree, root in enumerate(roots):
        nodes = _in_order(root)
        branches, leaves = (
            [node for node in nodes if ("threshold" in node) == kind] for kind in (True, False)
        )
        places = {id(node): place for place, node in (*enumerate(branches), *enumerate(leaves, splits))}
        trees.leaves[tree, : len(leaves)] = [leaf["leaf_value"] for leaf in leaves]
        for place, node in enumerate(branches):
            trees.features[tree, place] = node["split_feature"]
            trees.thresholds[tree, place] = _rounded_down(node["threshold"])
            trees.left[tree, place] = places[id(node["left_child"])]
            trees.right[tree, place] = places[id(node["right_child"])]
    return trees


def _in_order(node: Node) -> list[Node]:
    """Each node before its children."""
    if "threshold" not in node:
        return [node]
    return [node, *_in_order(node["left_child"]), *_in_order(node["right_child"])]


def _rounded_down(threshold: float) -> np.float32:
    """The float32 that sends every float32 the same way."""
    rounded = np.float32(threshold)
    return rounded if float(rounded) <= threshold else np.nextafter(rounded, np.float32(-np.inf))
