"""What `train` and `update` say about the model that they made."""

from typing import TYPE_CHECKING

from fuserec import models

if TYPE_CHECKING:
    from fuserec.ranking import Recommender


def summary(rec: "Recommender") -> str:
    info, data = rec.info, rec.data
    sizes = f"{len(data):,} interactions of {len(data.users):,} users with {len(data.items):,} items"
    lines = [f"{info['model']} learned from {sizes} in {info['seconds']:.1f} s."]
    lines += models.MODELS[info["model"]](**info["settings"]).describe()
    if "updates" in info:
        lines.append(f"This is update {info['updates']}.")
    elif validation := info["validation"]:
        held = {"random": "a random tenth", "time": "the latest tenth", "last": "each user's last"}
        lines.append(
            f"Validation {validation['metric']} on {held[validation['by']]} ({validation['users']:,} users):"
        )
        scores = validation["scores"]
        lines += [f"  {name:<12}{score:.4f}" for name, score in scores.items()]
        if scores[info["model"]] < scores["popularity"]:
            lines.append("This model loses to popularity here. Try another, or more data.")
    elif info["settings"]["preset"] is None:
        lines.append("There was too little data or time to validate, so safe settings were used.")
    return "\n".join(lines)
