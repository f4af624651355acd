"""Where files lie, how they are written safely, and the cache of work that jobs share."""

import inspect
import logging
import os
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

from filelock import FileLock
from platformdirs import user_cache_path

from rege_bench.errors import RegeError
from rege_bench.fingerprints import classes_in, code_digest, digest

log = logging.getLogger(__name__)
Arrays = dict[str, Any]
P = ParamSpec("P")
CHECKSUM = "_checksum"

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
    """One cached set of arrays. Use it as a context manager, so that only one job computes it.

    It is named by `key`, by the files and the classes that the key holds, by the code of the
    `module` that makes it, and by the device, since a GPU draws other random numbers. A notebook's
    or a script's own code has no source to name it by, so its arrays are never kept.
    """

    def __init__(self, kind: str, key: Any, module: str) -> None:
        self._key = key
        self._code = sorted({module, *classes_in(key)})
        self._kept = not any(name.partition(".")[0] == "__main__" for name in self._code)
        self.path = cache_folder() / kind / f"{self._name()}.npz"
        self._lock = FileLock(self.path.with_suffix(".lock"))

    def _name(self) -> str:
        from rege_bench.compute import current_device

        return digest(self._key, code_digest(*self._code), current_device().type)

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
        unreadable = OSError, ValueError, KeyError, EOFError, RuntimeError
        with suppress(*unreadable, zipfile.BadZipFile, zlib.error):
            with np.load(self.path, allow_pickle=False) as archive:
                arrays = dict(archive)
            if str(arrays.pop(CHECKSUM)) == digest(self.path.stem, arrays):
                return arrays
        log.warning("The cache file %s is corrupt, so it is computed again.", self.path)
        return None

    def write(self, arrays: Arrays) -> None:
        import numpy as np

        # If a file or a module was edited during the work, the name no longer says what was used.
        if self._kept and self._name() == self.path.stem:
            arrays = {name: np.asarray(values) for name, values in arrays.items()}
            arrays[CHECKSUM] = digest(self.path.stem, arrays)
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
