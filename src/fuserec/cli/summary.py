"""What `train` and `update` say about the model that they made."""

from typing import TYPE_CHECKING

from fuserec import registry

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.ranking import Recommender
    from fuserec.ranking.info import ListSummary, ValidationSummary

MANY_REPEATS = 0.1
HELD_OUT = {"random": "a random tenth", "time": "the latest tenth", "last": "each user's last"}
LISTS = {"new": "new items", "any": "--include-seen", "seen": "--only-seen"}
CART_LISTS = {"cart": "a cart alone", "user cart": "with --user"}


def summary(rec: "Recommender") -> str:
    from fuserec.io.escaping import printable

    info, data = rec.info, rec.data
    sizes = f"{len(data):,} interactions of {len(data.users):,} users with {len(data.warm.items):,} items"
    lines = [f"{info['model']} learned from {sizes} in {info['seconds']:.1f} s."]
    if data.catalogue is not None:
        lines.append(
            f"The catalogue has {len(data.catalogue):,} items, {data.is_new.sum():,} with no events."
        )
        learned = info["settings"].get("columns")
        unused = [] if learned is None else [name for name in data.catalogue.columns if name not in learned]
        if unused:
            lines.append(printable(f"Only filters use its columns {', '.join(unused)}, and scores do not."))
    lines += registry.models()[info["model"]](**info["settings"]).describe()
    if "updates" in info:
        lines.append(f"This is update {info['updates']}.")
    elif info["validation"]:
        lines += _validation(info["validation"], info["model"])
    elif info["settings"]["preset"] is None:
        lines.append("There was too little data or time to validate, so safe settings were used.")
    if info["settings"].get("carts"):
        lines += _carts(rec)
    days = info.get("fallback_days")
    if days is not None:
        lines.append(f"New users get what was popular in about the last {days:.3g} days.")
    return "\n".join(lines + _repeats(data))


def _validation(validation: "ValidationSummary", model: str) -> list[str]:
    scores, held = validation["scores"], HELD_OUT[validation["by"]]
    if validation.get("share", 0.1) != 0.1:
        held = f"the latest {validation['share']:.0%}"
    lines = [f"Validation {validation['metric']} on {held} ({validation['users']:,} users):"]
    lines += [f"  {name:<16}{score:.4f}" for name, score in scores.items()]
    if scores[model] < scores["popularity"]:
        lines.append("This model loses to popularity here. Try another, or more data.")
    lists = {LISTS[scope]: _list(about, model) for scope, about in validation.get("lists", {}).items()}
    if any(lists.values()):
        lines.append("Each list:")
        lines += [f"  {name:<16}{words}" for name, words in lists.items() if words]
    return lines


def _list(about: "ListSummary", model: str) -> str:
    """Its score beside the best simple rule's, and what the trees did."""
    words = []
    scores = about["scores"]
    rules = {name: score for name, score in scores.items() if name != model}
    if rules:
        best = max(rules, key=rules.__getitem__)
        words.append(f"{scores[model]:.4f} against {rules[best]:.4f} for the best simple rule, {best}")
    if "trees" in about:
        trees = about["trees"]
        outcome = "kept" if trees["kept"] else "left out"
        words.append(
            f"trees {outcome}: {trees['before']:.4f} to {trees['after']:.4f} on {trees['users']:,} users"
        )
    return f"\n{'':18}".join(words)


def _carts(rec: "Recommender") -> list[str]:
    from fuserec.data.baskets import Baskets

    baskets = Baskets.of(rec.data)
    if baskets is None:
        return ["The log has no baskets or visits with several items, so `complete` cannot be used."]
    learned = f"`complete` learned from {len(baskets.users):,} {baskets.unit} with several items"
    validation = None if "updates" in rec.info else rec.info["validation"]
    lists = validation.get("carts", {}) if validation else {}
    return [learned + (":" if lists else ".")] + [
        f"  {CART_LISTS[name]:<16}{_list(about, rec.info['model'])}, on {about['users']:,} held out"
        for name, about in lists.items()
    ]


def _repeats(data: "Interactions") -> list[str]:
    targets = data.events.targets
    share = targets.repeat_count / max(len(targets), 1)
    if share < MANY_REPEATS:
        return []
    return [
        f"{share:.0%} of the events are repeats, and lists leave out seen items by default. "
        "Pass --include-seen for what a user will take next, or --only-seen for buying again."
    ]
