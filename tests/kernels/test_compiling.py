"""The compile cache, tried on a copy of the package with a few small kernels added."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fuserec

pytestmark = pytest.mark.slow

FILES = {
    "trial_constants.py": "STEP = 1\n",
    "trial_inner.py": """
from fuserec.kernels.compiling import kernel
from fuserec.trial_constants import STEP

@kernel
def inner(number):
    return number + STEP
""",
    "trial_outer.py": """
from fuserec.kernels.compiling import kernel
from fuserec.trial_inner import inner

@kernel
def outer(number):
    return 10 * inner(number)
""",
}
CALL = """
from fuserec.trial_outer import outer
print(outer(1), "compiled" if outer.stats.cache_misses else "cached")
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "fuserec"
    shutil.copytree(Path(fuserec.__file__).parent, folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


def run(package, program=CALL, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-B", "-c", program]
    done = subprocess.run(
        command, cwd=package.parent, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def cached(package, pattern):
    return sorted((package / "__pycache__").glob(f"trial_outer.{pattern}"))


def test_an_edit_to_what_a_kernel_uses_compiles_it_again_and_another_edit_does_not(package):
    assert run(package) == "20 compiled"
    edit(package / "cli" / "__init__.py", "import", "import ")
    assert run(package) == "20 cached"
    edit(package / "trial_inner.py", "+ STEP", "- STEP")
    assert run(package) == "0 compiled"
    edit(package / "trial_constants.py", "1", "3")
    assert run(package) == "-20 compiled"


def cut_short(content):
    return content[: len(content) // 2]


def with_other_machine_code(content):
    start = min(found for magic in (b"\x7fELF", b"\xcf\xfa\xed\xfe") if (found := content.find(magic)) >= 0)
    return content[: start + 64] + b"\xff" * 64 + content[start + 128 :]


@pytest.mark.parametrize(
    ("pattern", "damage"), [("*.nbi", cut_short), ("*.nbc", cut_short), ("*.nbc", with_other_machine_code)]
)
def test_a_damaged_cache_is_compiled_again_and_mended(package, pattern, damage):
    run(package)
    [file] = cached(package, pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert run(package) == "20 compiled"
    assert run(package) == "20 cached"


def test_code_that_is_filed_under_another_target_is_not_run(package):
    """As when two machines that share a folder compile at the same time, and take the same file name."""
    run(package)
    run(package, NUMBA_CPU_NAME="generic")
    for_host, for_generic = cached(package, "*.nbc")
    shutil.copy(for_host, for_generic)
    assert run(package, NUMBA_CPU_NAME="generic") == "20 compiled"
    assert run(package) == "20 cached"


@pytest.mark.parametrize(
    ("variables", "lanes"),
    [({"NUMBA_CPU_NAME": "generic"}, "16"), ({"NUMBA_CPU_FEATURES": "+avx512f"}, "32")],
)
def test_tiles_are_shaped_for_the_target_and_not_for_the_host(package, variables, lanes):
    program = "from fuserec.kernels.simd import TILE_LANES; print(TILE_LANES)"
    assert run(package, program, **variables) == lanes
