"""Compiled kernels on disk.

Numba's own cache notices a change only in the file of the kernel itself, though the kernels and intrinsics
that it calls are compiled into it. It also runs whatever it finds in a file, damaged or not.
"""

import hashlib
import os
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps

PACKAGE = Path(__file__).parent.parent
KERNEL_IMPORT = re.compile(rb"\n(?:import numba|from numba|from fuserec\.kernels.*(?:compiling|simd))")
OWN_IMPORT = re.compile(rb"\nfrom (fuserec[\w.]*) import")


def _read_modules() -> dict[str, bytes]:
    """The source of every module of the package, by its name."""
    sources = {}
    for folder, subfolders, files in os.walk(PACKAGE):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        package = PACKAGE.name + folder.removeprefix(str(PACKAGE)).replace(os.sep, ".")
        for file in files:
            if file.endswith(".py"):
                name = f"{package}.{file.removesuffix('.py')}".removesuffix(".__init__")
                # With pathlib this takes twice as long. An editor's lock is a link to nothing.
                with suppress(FileNotFoundError), open(f"{folder}/{file}", "rb", buffering=0) as source:  # noqa: PTH123
                    sources[name] = source.read()
    return sources


def _sources_digest() -> bytes:
    """A digest of the modules that define kernels, and of those whose constants and types they import."""
    sources = _read_modules()
    kernels = {name for name, source in sources.items() if KERNEL_IMPORT.search(b"\n" + source)}
    imported = {found.decode() for name in kernels for found in OWN_IMPORT.findall(sources[name])}
    return hashlib.sha256(b"".join(sources.get(name, b"") for name in sorted(kernels | imported))).digest()


# Taken at import, so that it describes the code that is running, even if the files are upgraded later.
SOURCES_DIGEST = _sources_digest()


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, whose key has the signature and the compile target, keyed on all sources as well."""

    def __init__(self, function: Callable[..., Any], parallel: bool) -> None:
        """
        Args:
            function: The kernel's Python function.
            parallel: Whether it is compiled for threads. Both forms of one function may be kept.
        """
        super().__init__(function)
        name = self._impl.filename_base + ("-parallel" if parallel else "")
        stamp = self._impl.locator.get_source_stamp(), SOURCES_DIGEST
        self._cache_file = _CheckedFiles(self.cache_path, name, stamp)


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Whatever is damaged counts as absent, and so is compiled and written again.

    An entry holds its own key, because processes that compile at once may take the same file name.
    """

    def save(self, key: Any, data: Any) -> None:
        entry = dumps((self._source_stamp, key, data))
        with suppress(OSError):  # a full disk costs only the next process's time
            super().save(key, (hashlib.sha256(entry).digest(), entry))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling can raise anything
            checksum, entry = super().load(key)
            if hashlib.sha256(entry).digest() == checksum:
                stamp, saved_key, data = pickle.loads(entry)
                if stamp == self._source_stamp and saved_key == key:
                    return data
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}
