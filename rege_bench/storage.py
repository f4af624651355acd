"""Where files lie, how they are written safely, and the cache of work that jobs share."""

import inspect
import logging
import os
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

from filelock import FileLock
from platformdirs import user_cache_path

from rege_bench.errors import RegeError
from rege_bench.fingerprints import code_digest, digest

log = logging.getLogger(__name__)
Arrays = dict[str, Any]
P = ParamSpec("P")

# These folders lie beside the package in a checkout, and inside it once it is installed.
PACKAGE_FOLDER = Path(__file__).resolve().parent
INSTALLED = (PACKAGE_FOLDER / "conf").is_dir()
CONF = (PACKAGE_FOLDER if INSTALLED else PACKAGE_FOLDER.parent) / "conf"
REFERENCE = (PACKAGE_FOLDER if INSTALLED else PACKAGE_FOLDER.parent / "results") / "reference"


def cache_folder() -> Path:
    return Path(os.environ.get("REGE_BENCH_CACHE") or user_cache_path("rege_bench"))


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only once it is whole."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise RegeError(f"Cannot write {path}: {error.strerror or error}.") from error


class Entry:
    """One cached set of arrays, named by `key` and by the code of the `module` that makes it.

    Use it as a context manager, so that one job computes it. A notebook's or a script's own code
    has no source to name it by, so its arrays are never kept.
    """

    def __init__(self, kind: str, key: Any, module: str) -> None:
        self.path = cache_folder() / kind / f"{digest(key, code_digest(module))}.npz"
        self._kept = module != "__main__"
        self._lock = FileLock(self.path.with_suffix(".lock"))

    def __enter__(self) -> "Entry":
        try:
            self._lock.acquire()
        except OSError as error:
            raise RegeError(
                f"Cannot use the cache at {cache_folder()}: {error.strerror}. "
                "Point REGE_BENCH_CACHE at a folder that you can write."
            ) from error
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def read(self) -> Arrays | None:
        import numpy as np

        if not self.path.exists():
            return None
        try:
            with zipfile.ZipFile(self.path) as archive:
                if archive.testzip() is None:
                    with np.load(self.path, allow_pickle=False) as arrays:
                        return dict(arrays)
        except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            pass
        log.warning("The cache file %s is corrupt, so it is computed again.", self.path)
        return None

    def write(self, arrays: Arrays) -> None:
        import numpy as np

        if self._kept:
            with atomically(self.path) as scratch, scratch.open("wb") as file:
                np.savez(file, **arrays)


def stored(compute: Callable[P, Arrays]) -> Callable[P, Arrays]:
    """Cache a function's arrays on disk, named by its arguments and by the code behind it."""
    signature = inspect.signature(compute)

    @wraps(compute)
    def cached(*args: P.args, **kwargs: P.kwargs) -> Arrays:
        arguments = signature.bind(*args, **kwargs)
        arguments.apply_defaults()
        with Entry(compute.__name__.strip("_"), arguments.arguments, compute.__module__) as entry:
            arrays = entry.read()
            if arrays is None:
                arrays = compute(*args, **kwargs)
                entry.write(arrays)
            return arrays

    return cached
