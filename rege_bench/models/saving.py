"""A predictor as JSON and named arrays, and back. Nothing is pickled.

Reading builds only `Savable` classes, from their fields. It imports no module but this package's,
so a file cannot make it run code of the file's choosing.
"""

import importlib
import sys
from dataclasses import fields, is_dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
import scipy.sparse as sp
from torch import Tensor, nn

from rege_bench.compute import array, tensor
from rege_bench.errors import RegeError, require
from rege_bench.fingerprints import PACKAGE
from rege_bench.settings import Savable, Settings
from rege_bench.storage import Arrays


def to_arrays(value: Any) -> tuple[Any, Arrays]:
    """A JSON description of `value`, and the arrays that it refers to by name."""
    arrays: Arrays = {}

    def name_of(values: np.ndarray) -> str:
        require(values.dtype.kind in "biuf", f"An array of {values.dtype} cannot be saved.")
        arrays[str(len(arrays))] = np.array(values, order="C")
        return str(len(arrays) - 1)

    def described(part: Any) -> Any:
        if isinstance(part, np.generic):
            return part.item()
        if part is None or isinstance(part, bool | int | float | str):
            return part
        if isinstance(part, PurePath):
            return part.name
        if isinstance(part, list):
            return [described(item) for item in part]
        if isinstance(part, tuple):
            return {"tuple": described(list(part))}
        if isinstance(part, dict):
            return {"dict": [described([key, item]) for key, item in part.items()]}
        if isinstance(part, np.ndarray):
            return {"array": name_of(part)}
        if isinstance(part, Tensor):
            return {"tensor": name_of(array(part))}
        if isinstance(part, sp.csr_array):
            names = [name_of(values) for values in (part.data, part.indices, part.indptr)]
            return {"csr": names, "shape": list(map(int, part.shape))}
        if isinstance(part, type) and issubclass(part, nn.Module):
            return {"module": _dotted(part)}
        return {"class": _dotted(type(part)), "fields": described(_fields_of(part))}

    return described(value), arrays


def from_arrays(description: Any, arrays: Arrays) -> Any:
    def restored(part: Any) -> Any:
        match part:
            case list():
                return [restored(item) for item in part]
            case {"tuple": items}:
                return tuple(restored(items))
            case {"dict": items}:
                return dict(restored(items))
            case {"array": name}:
                return arrays[name]
            case {"tensor": name}:
                return tensor(arrays[name])
            case {"csr": names, "shape": shape}:
                matrix = sp.csr_array(tuple(arrays[name] for name in names), shape=tuple(shape))
                matrix.check_format()
                return matrix
            case {"module": name}:
                return _class_named(name, nn.Module)
            case {"class": name, "fields": values}:
                return _class_named(name, Savable)(**restored(values))
        return part

    return restored(description)


def _fields_of(value: Any) -> dict[str, Any]:
    if isinstance(value, Settings):
        return dict(value)
    if isinstance(value, Savable) and is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    name = getattr(value, "__name__", type(value).__name__)
    raise RegeError(f"It holds a {name}, which could be saved only by pickling it.")


def _dotted(kind: type) -> str:
    require(
        "." not in kind.__qualname__,
        f"Its class {kind.__name__} is not at the top level of a module, so it has no name.",
    )
    return f"{kind.__module__}.{kind.__name__}"


def _class_named(dotted: str, base: type) -> Any:
    module, _, name = dotted.rpartition(".")
    if module.partition(".")[0] in (PACKAGE, "torch_geometric"):
        importlib.import_module(module)
    require(
        module in sys.modules,
        f"This model needs your own module {module}. Import it first, or give its --config-dir.",
    )
    found = getattr(sys.modules[module], name, None)
    require(isinstance(found, type) and issubclass(found, base), f"{dotted} is no part of a model.")
    return found
