"""Print pip constraints for the lowest version of each dependency that pyproject.toml accepts."""

import re
import tomllib
from pathlib import Path

TOOLS = ("bench", "dev")
PINNED = ("torch",)  # by constraints.txt: another version is a download of several gigabytes

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
requirements = project["dependencies"]
for extra, more in project["optional-dependencies"].items():
    if extra not in TOOLS:
        requirements += more
for requirement in requirements:
    name, version = re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement).groups()
    if name not in PINNED:
        print(f"{name}=={version}")
