"""The paper's studies, each as the entries that it runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fuserec.data import Interactions
from fuserec.errors import FuserecError
from fuserec.models import HFGCL
from fuserec.models.hfgcl import ABLATIONS
from fuserec.studies.entries import Entry

Grid = Mapping[str, Sequence[float | str]]
GRAPH_MODELS = "lightgcn,sgl,simgcl,ncl,cgcl,vgcl,bigcf"
MODELS = {
    "overall": f"hfgcl,mf,{GRAPH_MODELS},recdcl",
    "ablation": "hfgcl",
    "efficiency": f"hfgcl,{GRAPH_MODELS}",
    "sparsity": "hfgcl,simgcl,bigcf",
    "sensitivity": "hfgcl",
}
GRID: Grid = {
    "temperature": (0.2, 0.23, 0.26, 0.29, 0.32, 0.35),
    "contrast_weight": (0.1, 0.5, 1.0, 2.5),
    "first_layer": (0, 1, 2, 3),
    "alpha": (0.1, 0.3, 0.5, 0.7, 0.9),
}


def check_name(name: str) -> None:
    """Refuse a `name` that no study has."""
    if name not in MODELS:
        raise FuserecError(f"There is no study {name!r}. Choose from: {', '.join(MODELS)}.")


def ablation(given: list[Entry]) -> list[Entry]:
    """The first of the `given` models, its ablations, and then the others for comparison."""
    reference, *others = given
    if not isinstance(reference.model, HFGCL):
        raise FuserecError(
            f"The ablations are of hfgcl, so it must be the first model, not {reference.label}."
        )
    variants = [
        replace(reference, label=f"{reference.label} {name}", model=reference.model.with_settings(**changes))
        for name, changes in ABLATIONS.items()
    ]
    return [reference, *variants, *others]


def sensitivity(given: list[Entry], grid: Grid | None, train: Interactions) -> list[Entry]:
    """One setting at a time. Each group begins with the model as it was given.

    Args:
        given: The first of these is varied.
        grid: The values of each setting, or None for the paper's.
        train: The training log, on which a preset's values may depend.
    """
    reference = given[0]
    usual = reference.model.resolved(train)
    if grid is None:
        grid = GRID if isinstance(usual, HFGCL) else {}
    if not grid:
        raise FuserecError(
            f"Say which settings of {reference.label} to vary, such as temperature=0.1,0.2,0.3."
        )
    variants = []
    for name, values in grid.items():
        models = {getattr(usual, name, None): reference.model}
        for value in values:
            model = reference.model.with_settings(**{name: value})
            models.setdefault(getattr(model, name), model)  # as parsed, so 0.2 and "0.20" are one
        for number, model in models.items():
            if not isinstance(number, int | float):
                raise FuserecError(f"Only numbers can be varied. Use `compare` for the values of {name}.")
            label = f"{reference.label} {name}={number:g}"
            variants.append(replace(reference, label=label, model=model, group=name, value=number))
    return variants
