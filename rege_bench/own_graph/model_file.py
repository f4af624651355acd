"""model.safetensors: named arrays, and one JSON text for the rest. Nothing is pickled.

Format 1 held the answers, with the JSON in the file's header. Format 2 adds the trained model, and
keeps the JSON in an array, since a header is too small for millions of long ids.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from rege_bench.errors import RegeError, require
from rege_bench.models.saving import from_arrays, to_arrays
from rege_bench.own_graph.fitted import Fitted
from rege_bench.storage import Arrays

FORMAT = 2


@dataclass(frozen=True)
class Stored:
    """A model as the file has it. It is built only to predict, so that the answers open even where
    a plug-in of the user's is not at hand."""

    description: Any
    arrays: Arrays

    @property
    def restored(self) -> Fitted:
        try:
            model = from_arrays(self.description, self.arrays)
        except RegeError:
            raise
        except (LookupError, TypeError, ValueError, ImportError) as error:
            raise RegeError(f"The saved model is damaged: {error}") from error
        require(isinstance(model, Fitted), "The saved model is damaged.")
        return model


def storable(model: Fitted | Stored | str) -> Stored | str:
    """The model as arrays, or the reason why it cannot be saved."""
    try:
        return Stored(*to_arrays(model)) if isinstance(model, Fitted) else model
    except RegeError as error:
        return f"It could not be saved. {error}"


def write(fields: dict[str, Any], path: Path) -> None:
    """`fields` are those of an `Embedding`."""
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    about = {name: value for name, value in fields.items() if name not in arrays}
    arrays |= {f"weights.{name}": value for name, value in about.pop("weights").items()}
    about["model"] = model = storable(about["model"])
    if isinstance(model, Stored):
        about["model"] = model.description
        arrays |= {f"model.{name}": value for name, value in model.arrays.items()}
    arrays["about"] = np.frombuffer(json.dumps(about, default=_json_key).encode(), np.uint8)
    arrays = {name: np.asarray(value, order="C") for name, value in arrays.items()}
    path.write_bytes(safetensors.numpy.save(arrays, {"rege_bench_format": str(FORMAT)}))


def read(path: Path) -> dict[str, Any]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            require("rege_bench_format" in metadata, f"{path} was not written by rege_bench.")
            require(
                metadata["rege_bench_format"] in ("1", "2"),
                f"{path} comes from a later release of rege_bench. Upgrade to read it.",
            )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        about = json.loads(metadata.get("about") or arrays.pop("about").tobytes())
    except (
        OSError,
        KeyError,
        json.JSONDecodeError,
        UnicodeError,
        safetensors.SafetensorError,
    ) as error:
        raise RegeError(f"Cannot read {path}: {error}") from error

    def taken(prefix: str) -> Arrays:
        names = [name for name in arrays if name.startswith(prefix)]
        return {name.removeprefix(prefix): arrays.pop(name) for name in names}

    for name in ("nodes", "classes", "labels"):
        if about.get(name):
            about[name] = [_hashable(key) for key in about[name]]
    if isinstance(about.get("model"), dict):
        about["model"] = Stored(about["model"], taken("model."))
    about["weights"] = taken("weights.")
    return {**about, **arrays}


def _json_key(key: Any) -> Any:
    return key.item() if isinstance(key, np.generic) else str(key)


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key
