"""What a record says about the software that wrote it, with no path of the machine."""

import platform
import re
import subprocess
from functools import cache
from importlib import metadata

from rege_bench import __version__
from rege_bench.storage import INSTALLED, PACKAGE_FOLDER


@cache
def versions() -> dict[str, str]:
    libraries = ("torch", "torch-geometric", "numpy", "scipy", "scikit-learn")
    found = {name: metadata.version(name) for name in libraries}
    return {"rege_bench": __version__, "python": platform.python_version(), **found}


@cache
def commit() -> str | None:
    """The checkout's commit, or None for an installed package."""
    if INSTALLED or not (PACKAGE_FOLDER.parent / ".git").exists():
        return None
    try:
        command = [
            "git",
            "-C",
            str(PACKAGE_FOLDER),
            "describe",
            "--always",
            "--dirty",
            "--abbrev=12",
        ]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def without_paths(text: str) -> str:
    """Absolute paths cut down to their file names."""
    text = re.sub(r"""(["'])(?:[A-Za-z]:)?[/\\][^"'\n]*[/\\]""", r"\1", text)
    return re.sub(r"(?<![\w:/.])(?:[A-Za-z]:\\|/)(?:[^\s/\\]+[/\\])+", "", text)
