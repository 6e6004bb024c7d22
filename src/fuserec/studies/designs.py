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


def checked(name: str) -> str:
    if name not in MODELS:
        raise FuserecError(f"There is no study {name!r}. Choose from: {', '.join(MODELS)}.")
    return name


def ablation(given: list[Entry]) -> list[Entry]:
    """The first model, its ablations, and then any other models for comparison."""
    base, *others = given
    if not isinstance(base.model, HFGCL):
        raise FuserecError(f"The ablations are of hfgcl, so it must be the first model, not {base.label}.")
    variants = [
        replace(base, label=f"{base.label} {name}", model=base.model.with_settings(**changes))
        for name, changes in ABLATIONS.items()
    ]
    return [base, *variants, *others]


def sensitivity(given: list[Entry], grid: Grid | None, train: Interactions) -> list[Entry]:
    """One setting at a time. Each group begins with the model as it was given."""
    base, found = given[0], []
    usual = base.model.resolved(train)
    if grid is None:
        grid = GRID if isinstance(usual, HFGCL) else {}
    if not grid:
        raise FuserecError(f"Say which settings of {base.label} to vary, such as temperature=0.1,0.2,0.3.")
    for name, values in grid.items():
        models = {
            getattr(model := base.model.with_settings(**{name: value}), name): model for value in values
        }
        models = {getattr(usual, name): base.model} | {
            value: model for value, model in models.items() if value != getattr(usual, name)
        }
        if not all(isinstance(value, int | float) for value in models):
            raise FuserecError(f"Only numbers can be varied. Use `compare` for the values of {name}.")
        found += [
            replace(base, label=f"{base.label} {name}={value:g}", model=model, group=name, value=value)
            for value, model in models.items()
        ]
    return found
