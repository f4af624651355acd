"""GreatX, the second optional peer: importing it without the compiled extensions it asks for."""

import contextlib
import importlib
import importlib.util
import sys
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NoReturn

from rege_bench.errors import require


def _absent(*_args: object, **_kwargs: object) -> NoReturn:
    raise NotImplementedError("This part of the peer needs the real torch_sparse or torch_scatter.")


@contextlib.contextmanager
def without_extensions() -> Iterator[None]:
    """Inside the block, PyG's own code stands in for a missing torch_sparse or torch_scatter."""
    # PyG comes first, or it would take the stand-ins for the extensions.
    from torch_geometric.typing import SparseTensor
    from torch_geometric.utils import scatter

    unused = dict.fromkeys(["coalesce", "matmul", "mul", "set_diag"], _absent)
    contents = {
        "torch_sparse": {"SparseTensor": SparseTensor, **unused},
        "torch_scatter": {"scatter": scatter, "scatter_add": _absent},
    }
    missing = [name for name in contents if importlib.util.find_spec(name) is None]
    for name in missing:
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(contents[name])
    try:
        yield
    finally:
        for name in missing:
            del sys.modules[name]


def load(module: str) -> Any:
    """A module of GreatX, such as `nn.models` or `attack.targeted`."""
    require(
        importlib.util.find_spec("greatx"),
        "This needs GreatX. Install it with: "
        "pip install --no-deps greatx==0.0.1b0 tabulate termcolor",
    )
    with warnings.catch_warnings(action="ignore"), without_extensions():
        return importlib.import_module(f"greatx.{module}")
