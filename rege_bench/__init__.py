"""Robust graph embeddings, with an uncertainty radius for each node. See docs/python.md."""

import importlib.util
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from rege_bench.public import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The API loads on first use, so that the command starts without PyTorch."""
    if not name.startswith("_") and importlib.util.find_spec(f"{__name__}.{name}") is None:
        public = importlib.import_module(f"{__name__}.public")
        if name in public.__all__:
            return getattr(public, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
