"""Every model of the package, enrolled in the contract by being registered."""

from fuserec import registry
from fuserec.testing import ModelContract

IMPERSONAL = "popular", "recent", "frequent"  # which give every user the same new items

for name, kind in registry.models().items():
    if kind.__module__.startswith("fuserec."):
        title = f"Test{kind.__name__}"
        globals()[title] = type(
            title, (ModelContract,), {"model": kind(), "personal": name not in IMPERSONAL}
        )
