"""Every model of the package, enrolled in the contract by being registered."""

from fuserec.models import MODELS
from fuserec.testing import ModelContract

for name, kind in MODELS.items():
    if kind.__module__.startswith("fuserec."):
        title = f"Test{kind.__name__}"
        globals()[title] = type(title, (ModelContract,), {"model": kind(), "personal": name != "popular"})
