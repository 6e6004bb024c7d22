"""From learned tables and a blend to the scorers that serve them. Validation uses the very same ones."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fuserec.arrays import Floats
from fuserec.data import Interactions
from fuserec.ranking import Factors, Histories, Neighbours, Scope, Scorer, Table, Term, Weighting, tables
from fuserec.ranking.histories import ListName
from fuserec.selection.blend import Blend, part_of
from fuserec.selection.part import Part

TYPICAL_USERS = 512
HISTORY_POWER, NEW_ITEM_POWER = 0.5, 0.7  # where a blend has none
NO_LENGTH = np.float32(1e-12)
MOST_KINDS = 4  # whose terms are tried


@dataclass(frozen=True, eq=False)
class Signal:
    """A table as it was learned from a log, and what a blend may do with it. The rest is as in `Part`."""

    data: Interactions
    table: Table
    weightings: Mapping[str, Weighting] = field(default_factory=lambda: {"": Weighting()})
    reason: str | None = None
    rule: str | None = None
    prior_weight: float = 1.0
    prior_power: float = 0.0
    least_weight: float = 0.0
    only_past_items: bool = False
    reads_catalogue: bool = False

    @classmethod
    def of(cls, part: Part, data: Interactions, table: Table) -> Signal:
        """From what the part has learned from the log."""
        return cls.of_widened(part, data, for_all_items(part, data, table))

    @classmethod
    def of_widened(cls, part: Part, data: Interactions, table: Table) -> Signal:
        """From what `for_all_items` gave."""
        is_array = isinstance(table, np.ndarray)
        weightings = {"": Weighting()} if is_array else part.weightings(data)
        least = part.least_weight
        if least is None:
            least = -np.inf if is_array else 0.0
        return cls(
            data,
            table,
            weightings,
            part.reason,
            part.rule,
            part.prior_weight,
            part.prior_power,
            least,
            part.only_past_items,
            "catalogue" in part.needs,
        )

    @property
    def has_item_power(self) -> bool:
        return self.rule is None and not isinstance(self.table, np.ndarray)

    @property
    def has_history_power(self) -> bool:
        return self.rule is None and isinstance(self.table, Neighbours)

    @property
    def has_new_item_power(self) -> bool:
        """Content is all that speaks for a new item, so it must count for more there."""
        return self.reads_catalogue and self.has_item_power

    def terms(self, name: str) -> dict[str, Term]:
        """Each by the name that it has in a blend."""
        return {
            f"{name} {suffix}".strip(): Term(name, weighting, reason=self._reason(weighting))
            for suffix, weighting in self.weightings.items()
        }

    def scaled(self, name: str, blend: Blend) -> Table:
        """The table under the blend's powers."""
        table = self.table
        if not self.has_item_power:
            return table
        stretch = np.exp(np.float32(blend.item_powers.get(name, self.prior_power)) * self.item_logs)
        if self.has_new_item_power:
            stretch[self.data.is_new] *= np.exp(blend.new_item_powers.get(name, NEW_ITEM_POWER))
        if isinstance(table, Factors):
            return table._replace(items=table.items * (stretch / self._lengths)[:, None], unit=True)
        assert isinstance(table, Neighbours)
        power = blend.history_powers.get(name, HISTORY_POWER)
        stretch *= np.float32(self.typical_size**power / self._typical_best)
        if table.is_dense:
            return Neighbours.dense(table.weights.reshape(len(stretch), -1) * stretch, power)
        weights = stretch.take(table.rows.indices)
        weights *= table.weights
        return Neighbours(table.rows, weights, power)

    @cached_property
    def item_logs(self) -> Floats:
        """The logarithm of what the item power raises: a vector's length, or else the degree."""
        if not isinstance(self.table, Factors):
            return centred_logs(np.maximum(self.data.item_degrees, 1), self.data)
        return centred_logs(np.where(self._lengths > NO_LENGTH, self._lengths, 1), self.data)

    @cached_property
    def typical_size(self) -> float:
        return float(np.exp(np.log(self.data.pairs.sizes).mean()))

    @cached_property
    def _lengths(self) -> Floats:
        assert isinstance(self.table, Factors)
        lengths: Floats = np.maximum(np.linalg.norm(self.table.items, axis=1), NO_LENGTH)
        return lengths

    @cached_property
    def _typical_best(self) -> float:
        """A typical user's best sum of item-item weights."""
        assert isinstance(self.table, Neighbours)
        users = np.unique(np.linspace(0, len(self.data.users) - 1, TYPICAL_USERS).astype(np.int64))
        alone = Scorer(len(self.data.items), neighbours=self.table._replace(power=0.0))
        first = Term("neighbours", next(iter(self.weightings.values())))
        best = alone.with_terms([first]).rank(Histories.of(self.data, users), 1)[1]
        return float(np.median(best[best > 0])) if (best > 0).any() else 1.0

    def _reason(self, weighting: Weighting) -> str | None:
        return self.reason or ("recent item" if weighting.fades else None)


Signals = Mapping[str, Signal]


def for_all_items(part: Part, data: Interactions, table: Table) -> Table:
    """What a part has learned, checked, and with a place for any new items that it has not seen."""
    source, table = part.learnable(data), tables.prepared(table)
    tables.check(type(part).__name__, table, len(data.users), len(source.items))
    return table if source is data else tables.widened(table, data.items.find(source.items), len(data.items))


def log_of(signals: Signals) -> Interactions:
    """The one that they were all learned from."""
    return next(iter(signals.values())).data


def scorers(signals: Signals, blend: Blend, others: Mapping[str, Table] = {}) -> dict[ListName, Scorer]:
    """A scorer for each list of the blend. They share their tables, and any others that no term reads."""
    used = blend.parts
    scaled = {name: signal.scaled(name, blend) for name, signal in signals.items() if name in used}
    shared = Scorer(len(log_of(signals).items), **scaled, **others)
    return {
        cast(ListName, scope): shared.with_terms(weighted_terms(signals, weights).values())
        for scope, weights in blend.weights.items()
    }


def all_terms(signals: Signals) -> dict[str, Term]:
    return {key: term for name, signal in signals.items() for key, term in signal.terms(name).items()}


def weighted_terms(signals: Signals, weights: Mapping[str, float]) -> dict[str, Term]:
    """The terms that these weights name, in their order."""
    terms = all_terms(signals)
    return {key: terms[key]._replace(weight=weight) for key, weight in weights.items() if key in terms}


def with_priors(blend: Blend, signals: Signals, scope: Scope) -> Blend:
    """The blend for one list of just these signals. Any that it lacks start from their priors."""
    known = blend.weights.get(scope) or blend.first_weights
    weighed = set(map(part_of, known))
    rare = _rare_kinds(log_of(signals))
    weights = {}
    for name, signal in signals.items():
        if signal.only_past_items and scope == "new" and signal.data.events.kinds is None:
            continue  # with no kinds, every past item is seen, and so is not in this list
        for number, (key, term) in enumerate(signal.terms(name).items()):
            if term.weighting.kind in rare and key not in known:
                continue
            is_prior = number == 0 and name not in weighed
            weights[key] = signal.prior_weight if is_prior else known.get(key, 0.0)
    powers = {
        field: {name: power for name, power in by_part.items() if name in signals}
        for field, by_part in blend.powers.items()
    }
    return Blend(weights={scope: weights}, **powers)


def _rare_kinds(data: Interactions) -> list[str]:
    """All but the commonest. One that becomes rare in an update keeps any terms that it has."""
    kinds = data.events.kinds
    if kinds is None or len(kinds.names) <= MOST_KINDS:
        return []
    counts = np.bincount(kinds.codes, minlength=len(kinds.names))
    return [kinds.names[code] for code in np.argsort(-counts, kind="stable")[MOST_KINDS:]]


def centred_logs(sizes: NDArray[Any], data: Interactions) -> Floats:
    """The logarithm of a number for each item, less that of the typical pair's item."""
    logs: Floats = np.log(sizes, dtype=np.float32)
    return logs - np.float32(np.average(logs, weights=data.item_degrees))
