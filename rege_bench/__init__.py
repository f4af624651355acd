"""Robust graph embeddings, with an uncertainty radius for each node. See docs/python.md."""

import importlib.util
from types import ModuleType
from typing import Any

from rege_bench.fingerprints import watch_imports

__version__ = "0.1.0"

watch_imports()


def _api() -> ModuleType:
    """The API loads on first use, so that the command starts without PyTorch."""
    return importlib.import_module(f"{__name__}.api")


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return _api().__all__
    is_module = name.startswith("_") or importlib.util.find_spec(f"{__name__}.{name}")
    if not is_module and name in _api().__all__:
        return getattr(_api(), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_api().__all__, "__version__"]
