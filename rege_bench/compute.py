"""Where tensors live, how they are seeded, whether the work will fit, and how far it is."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
import psutil
import torch
from torch import Tensor
from tqdm import tqdm

from rege_bench.errors import require

P = ParamSpec("P")
T = TypeVar("T")


def tensor(values: Any, device: torch.device | None = None) -> Tensor:
    """A copy on the current device: floats in the default precision, integers as int64."""
    values = np.asarray(values, order="C")
    dtype = torch.get_default_dtype() if values.dtype.kind == "f" else torch.int64
    return torch.tensor(values, dtype=dtype, device=device)


def array(values: Tensor) -> np.ndarray:
    return values.numpy(force=True)


@contextmanager
def on_device(name: str) -> Iterator[str]:
    """Create every tensor of the block on `cpu`, `cuda` or, for `auto`, the better of them."""
    require(name in ("auto", "cpu", "cuda"), f"device={name} is none of auto, cpu and cuda.")
    gpu = name != "cpu" and torch.cuda.is_available()
    require(gpu or name != "cuda", "PyTorch sees no GPU here. Use device=cpu or device=auto.")
    # A device context slows every call a little, so the CPU goes without one.
    with torch.device("cuda") if gpu else nullcontext():
        yield "cuda" if gpu else "cpu"


@contextmanager
def seeded(*seed: int) -> Iterator[None]:
    """Seed PyTorch for a block, and leave the caller's random stream as it was."""
    gpu = torch.get_default_device().type == "cuda"
    with torch.random.fork_rng(devices=[torch.cuda.current_device()] if gpu else []):
        state = int(np.random.SeedSequence(seed).generate_state(1)[0])
        torch.default_generator.manual_seed(state)
        if gpu:
            torch.cuda.manual_seed(state)
        yield


def shared(prepare: Callable[P, T], keep: int = 4) -> Callable[P, T]:
    """Keep a function's latest results in memory, for the seeds and jobs that follow.

    Graphs, labels and settings are compared by content. The function runs under a seed of its
    own, so that no fit depends on whether it was the first to ask.
    """

    def seeded_alone(_: object, /, *args: Any, **kwargs: Any) -> T:
        with seeded(0):
            return prepare(*args, **kwargs)

    remembered: Callable[..., T] = lru_cache(maxsize=keep)(seeded_alone)

    @wraps(prepare)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        place = torch.get_default_device(), torch.get_default_dtype()
        return remembered(place, *args, **kwargs)

    return call


def require_memory(needed: float, what: str, advice: str) -> None:
    """Refuse work of `needed` bytes that this machine cannot hold."""
    gpu = torch.get_default_device().type == "cuda"
    present = torch.cuda.mem_get_info()[1] if gpu else psutil.virtual_memory().total
    require(
        needed <= 0.8 * present,
        f"{what} needs about {needed / 1e9:,.0f} GB, and this machine has "
        f"{present / 1e9:,.0f} GB. {advice}",
    )


def progress(
    items: Iterable[T], label: str, total: int | None = None, done: int = 0
) -> Iterable[T]:
    """A progress bar, which appears only on a terminal and only once the work proves long."""
    bar: Iterable[T] = tqdm(
        items, desc=label, total=total, initial=done, delay=1.5, leave=False, disable=None
    )
    return bar
