"""The weights that complete a cart, fitted on held-out baskets of which a few items are given.

A cart is the last basket of a history. So its lists are terms like any other, over the tables of baskets and
over those that the model has anyway.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuserec.arrays import Ints, Rows
from fuserec.data import Interactions
from fuserec.data.baskets import Baskets
from fuserec.evaluation import Holdout
from fuserec.ranking import Histories
from fuserec.ranking.histories import CartList
from fuserec.ranking.info import ListSummary
from fuserec.ranking.weighting import LAST_BASKET
from fuserec.selection.blend import Blend
from fuserec.selection.mixing import fit_blend
from fuserec.selection.part import Part
from fuserec.selection.signals import Signal, Signals
from fuserec.selection.validation import SHARE, Validation

FEWEST_CARTS, MOST_CARTS = 1000, 3000  # drawn from the held-out baskets: fewer, the larger the catalogue
SCORES_A_CHECK = 3e8
MOST_DRAWS = 4  # for each basket, on average
MOST_GIVEN = 6  # items in a drawn cart
FEWEST_BASKETS = 100  # below which fitted weights would be mostly luck
BORROWED = 0.3  # what the model's own weights start at, beside those of the baskets' tables
LEAST_CONTENT = 0.2  # for a cart of only new items, which few held-out carts are, nothing else speaks
PASSES = 2

Weights = dict[str, float]


class BasketSignal(Signal):
    """A table of baskets. It reads only the cart, so the length of the history before it must not matter."""

    has_history_power = False


class ModelLists(NamedTuple):
    """A model's tables, and the blend of its lists."""

    signals: Signals
    blend: Blend

    def with_carts(self, baskets: Signals, given: Blend) -> ModelLists:
        """With the tables of baskets and the two lists for carts. Weights that are not given are priors."""
        signals = {name: _reading_carts(signal) for name, signal in self.signals.items()}
        cart = given.weights.get("cart") or _priors(baskets) | self.borrowed_for_cart()
        user_cart = given.weights.get("user cart") or self.borrowed_for_user() | cart
        blend = self.blend.with_settings(
            weights=self.blend.weights | {"cart": cart, "user cart": user_cart},
            item_powers=self.blend.item_powers | given.item_powers,
        )
        return ModelLists({**signals, **baskets}, blend)

    def borrowed_for_cart(self) -> Weights:
        """Each table reads the cart about as much as it reads a history."""
        weights = {}
        for name, signal in self.signals.items():
            if name in self.blend.parts and not signal.only_past_items:
                key = name if isinstance(signal.table, np.ndarray) else f"{name} cart"
                weights[key] = max(BORROWED * sum(self.blend.weights_of(name)), signal.least_weight)
        return _with_content(weights, self.signals)

    def borrowed_for_user(self) -> Weights:
        """The terms of the list in which any item competes."""
        weights = self.blend.weights.get("any") or self.blend.first_weights
        return {key: BORROWED * weight for key, weight in weights.items() if weight}

    def fixed(self) -> ModelLists:
        """With the tables as they are served. Like those of rules, they have no powers left to fit."""
        signals = {
            name: replace(signal, table=signal.scaled(name, self.blend), rule=name)
            for name, signal in self.signals.items()
            if name in self.blend.parts
        }
        return ModelLists(signals, self.blend)


class FittedCarts(NamedTuple):
    blend: Blend
    summaries: dict[CartList, ListSummary]


def basket_signals(parts: Mapping[str, Part], baskets: Baskets) -> dict[str, Signal]:
    log = baskets.log
    return {
        name: BasketSignal.of(part, log, part.table(log)) for name, part in parts.items() if part.suits(log)
    }


def fit_carts(
    parts: Mapping[str, Part],
    lists: ModelLists,
    validation: Validation,
    data: Interactions,
    seed: int,
    name: str,
) -> FittedCarts | None:
    """None if the log has too few baskets.

    Args:
        parts: Those that learn from baskets.
        lists: What the model has learned from the training part of the validation.
        validation: The split of the log on which that was chosen.
        data: The whole log.
        seed: Fixes which carts are drawn.
        name: The model's, which its scores go under.
    """
    rng = np.random.default_rng(seed)
    train, held = validation.train, validation.held
    later = None if held is None or validation.by == "random" else Baskets.of(held)
    if held is not None and later is not None:
        rows, earlier = _renumbered(later.log, train), Baskets.of(train)
        if earlier is not None and np.count_nonzero(rows.sizes > 1) >= FEWEST_BASKETS:
            users = train.users.find(held.users)[later.users]
            return _fit(basket_signals(parts, earlier), lists.fixed(), train, rows, users, rng, name)
    return _fit_alone(parts, lists, data, rng, name)


def _fit_alone(
    parts: Mapping[str, Part], lists: ModelLists, data: Interactions, rng: np.random.Generator, name: str
) -> FittedCarts | None:
    """Where the validation cuts baskets, as when nobody returns, only their own tables can be judged."""
    baskets = Baskets.of(data)
    if baskets is None or SHARE * len(baskets.users) < FEWEST_BASKETS:
        return None
    order = rng.permutation(len(baskets.users))
    if baskets.times is not None:
        order = order[np.argsort(baskets.times[order], kind="stable")]
    is_later = np.zeros(len(order), bool)
    is_later[order[-round(SHARE * len(order)) :]] = True
    earlier, rows = baskets.select(~is_later), baskets.select(is_later).log.pairs
    nobody = np.full(rows.height, -1)
    fitted = _fit(
        basket_signals(parts, earlier), ModelLists({}, Blend()), earlier.log, rows, nobody, rng, name
    )
    cart = fitted.blend.weights["cart"] | lists.borrowed_for_cart()
    return fitted._replace(blend=fitted.blend.with_settings(weights={"cart": cart}))


def _fit(
    baskets: Signals,
    lists: ModelLists,
    train: Interactions,
    held: Rows,
    users: Ints,
    rng: np.random.Generator,
    name: str,
) -> FittedCarts:
    """First for a cart alone, and from there for one whose user is known, if enough are."""
    fitted = FittedCarts(Blend(), {})
    known = np.flatnonzero((users >= 0) & (held.sizes > 1))
    tasks: dict[CartList, tuple[Rows, Ints]] = {"cart": (held, np.full(len(users), -1))}
    if len(known) >= FEWEST_BASKETS:
        tasks["user cart"] = held.take(known), users[known]
    for which, (rows, owners) in tasks.items():
        holdout = drawn_carts(train, rows, owners, rng)
        signals, blend = lists.with_carts(baskets, fitted.blend)
        start = Blend(weights={holdout.scope: blend.weights[which]}, item_powers=fitted.blend.item_powers)
        signals = _with_only(signals, start.first_weights)
        best = fit_blend(signals, holdout, start, PASSES, powers=which == "cart")
        weights = {key: weight for key, weight in best.blend.first_weights.items() if weight}
        weights = _with_content(weights, lists.signals)
        scores = {name: best.score} | _rule_score(baskets, holdout)
        fitted = FittedCarts(
            best.blend.with_settings(weights=fitted.blend.weights | {which: weights}),
            fitted.summaries | {which: {"users": int(np.count_nonzero(rows.sizes > 1)), "scores": scores}},
        )
    return fitted


def drawn_carts(train: Interactions, baskets: Rows, users: Ints, rng: np.random.Generator) -> Holdout:
    """Each is a few items of a basket, whose other items are to be found.

    A shop asks whenever an item is added, so a larger basket is drawn more often.
    """
    states = np.clip(baskets.sizes - 1, 0, MOST_GIVEN)
    wanted = int(np.clip(SCORES_A_CHECK / len(train.items), FEWEST_CARTS, MOST_CARTS))
    count = min(wanted, MOST_DRAWS * int(np.count_nonzero(states)))
    drawn = np.sort(rng.choice(baskets.height, count, p=states / states.sum()))
    rows, sizes = baskets.take(drawn), rng.integers(1, states[drawn] + 1)
    owners = rows.owners()
    places = np.empty(len(owners), np.int64)  # of each item, once its basket is shuffled
    places[np.lexsort((rng.random(len(owners)), owners))] = np.arange(len(owners)) - rows.indptr[owners]
    is_given = places < sizes[owners]
    histories = Histories.of(train, users[drawn]).with_carts(rows.select(is_given), train.last_time + 1)
    hidden = rows.select(~is_given)
    return Holdout(histories, hidden, hidden.sizes, {}, "any")


def _renumbered(baskets: Interactions, train: Interactions) -> Rows:
    """With the items as the model numbers them, less those that it lacks."""
    rows = Rows.from_sizes(baskets.pairs.sizes, train.items.find(baskets.items)[baskets.pairs.indices])
    return rows.select(rows.indices >= 0)


def _priors(signals: Signals) -> Weights:
    return {name: signal.prior_weight for name, signal in signals.items()}


def _with_content(weights: Weights, signals: Signals) -> Weights:
    """With enough weight on each table that relates items by the catalogue."""
    keys = [
        f"{name} cart"
        for name, signal in signals.items()
        if signal.reads_catalogue and not isinstance(signal.table, np.ndarray)
    ]
    return weights | {key: max(weights.get(key, 0.0), LEAST_CONTENT) for key in keys}


def _reading_carts(signal: Signal) -> Signal:
    """With one more term. It comes last, since the first sets the table's scale."""
    if isinstance(signal.table, np.ndarray):
        return signal
    return replace(signal, weightings={**signal.weightings, "cart": LAST_BASKET})


def _with_only(signals: Signals, weights: Weights) -> Signals:
    """With no terms but these, as each costs time to fit."""
    kept = {}
    for name, signal in signals.items():
        keys = zip(signal.terms(name), signal.weightings.items(), strict=True)
        weightings = dict(weighting for key, weighting in keys if key in weights)
        if weightings:
            kept[name] = replace(signal, weightings=weightings)
    return kept


def _rule_score(baskets: Signals, holdout: Holdout) -> dict[str, float]:
    """That of the first table of baskets alone, for comparison."""
    if not baskets:
        return {}
    name = next(iter(baskets))
    return {name: fit_blend({name: baskets[name]}, holdout, Blend(), passes=0).score}
