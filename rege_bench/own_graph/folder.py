"""Replacing a folder's output files so that old and new ones never mix, and neither is lost.

The new files are written whole into a hidden folder first. Then the old ones move out, and the new
ones in. The hidden folders' names say how far that got, so after an error, or at the next use after
a kill, the old files are put back. The user's other files in the folder are left alone.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rege_bench.errors import RegeError, require
from rege_bench.storage import Entry

MODEL_FILE = "model.safetensors"
FILES = (
    "embeddings.csv",
    "radii.csv",
    "predictions.csv",
    "intervals.csv",
    "uncertain_edges.csv",
    "anomalies.csv",
    "missing_links.csv",
    "scorecard.csv",
    "embedding.png",
    "report.html",
    MODEL_FILE,
)
NEW, SOME_OLD, ALL_OLD = ".rege_bench_new", ".rege_bench_some_old", ".rege_bench_all_old"


def _locked(folder: Path) -> Entry:
    return Entry("outputs", str(folder.resolve()), __name__)


def _move(source: Path, target: Path) -> None:
    for name in FILES:
        if os.path.lexists(source / name):
            (source / name).replace(target / name)


def _put_back(folder: Path) -> None:
    if (folder / ALL_OLD).is_dir():
        for name in FILES:
            (folder / name).unlink(missing_ok=True)
        (folder / ALL_OLD).replace(folder / SOME_OLD)
    if (folder / SOME_OLD).is_dir():
        _move(folder / SOME_OLD, folder)
        (folder / SOME_OLD).rmdir()
    shutil.rmtree(folder / NEW, ignore_errors=True)


def recover(folder: Path) -> None:
    """Undo a replacement that was killed half way."""
    if (folder / SOME_OLD).is_dir() or (folder / ALL_OLD).is_dir():
        with _locked(folder), _explained(folder):
            _put_back(folder)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RegeError(f"Cannot write to {folder}: {error.strerror or error}.") from error


def require_free(folder: Path, overwrite: bool) -> None:
    """Refuse an output that cannot be written. Call it before the work, too."""
    recover(folder)
    _require_free(folder, overwrite)


def _require_free(folder: Path, overwrite: bool) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    require(nearest.is_dir(), f"{nearest} is a file, and the output must be a folder.")
    require(os.access(nearest, os.W_OK), f"Cannot write to {nearest}: Permission denied.")
    found = [name for name in FILES if (folder / name).exists()]
    for name in found:
        require(
            not (folder / name).is_dir(), f"{folder / name} is a folder. Choose another output."
        )
    require(
        overwrite or not found,
        f"{folder} already holds {', '.join(found)}. Choose another output, or set overwrite=true.",
    )


@contextmanager
def replacing(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder, whose files then take the place of all the earlier output."""
    with _locked(folder), _explained(folder):
        _put_back(folder)
        _require_free(folder, overwrite)
        try:
            (folder / NEW).mkdir(parents=True)
            yield folder / NEW
            for path in (folder / NEW).iterdir():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            (folder / SOME_OLD).mkdir()
            _move(folder, folder / SOME_OLD)
            (folder / SOME_OLD).replace(folder / ALL_OLD)
            _move(folder / NEW, folder)
            (folder / NEW).rmdir()
            (folder / ALL_OLD).replace(folder / NEW)  # From here on, the new files stand.
        finally:
            _put_back(folder)
