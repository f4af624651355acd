"""Where tensors live, how they are seeded, whether the work will fit, and how far it is."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, wraps
from pathlib import Path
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


def current_device() -> torch.device:
    """Where a new tensor lands. Before PyTorch 2.8, `get_default_device` ignores `on_device`."""
    return torch.empty(0).device


@contextmanager
def on_device(name: str) -> Iterator[str]:
    """Create every tensor of the block on `cpu` or `cuda`. `auto` means the CPU."""
    require(name in ("auto", "cpu", "cuda"), f"device={name} is none of auto, cpu and cuda.")
    if name != "cuda":
        yield "cpu"  # A device context slows every call a little, so the CPU goes without one.
        return
    require(torch.cuda.is_available(), "PyTorch sees no GPU here. Use device=cpu or device=auto.")
    with torch.device("cuda"), _repeatable():
        yield "cuda"


@contextmanager
def _repeatable() -> Iterator[None]:
    """A GPU otherwise sums in whatever order its threads finish, and a seed would not repeat."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    was_on = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    # A plug-in may use an operation that has no repeatable form. It gets a warning.
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(was_on, warn_only=only_warned)


@contextmanager
def seeded(*seed: int) -> Iterator[None]:
    """Seed PyTorch for a block, and leave the caller's random stream as it was."""
    gpu = current_device().type == "cuda"
    with torch.random.fork_rng(devices=[torch.cuda.current_device()] if gpu else []):
        state = int(np.random.SeedSequence(seed).generate_state(1)[0])
        torch.default_generator.manual_seed(state)
        if gpu:
            torch.cuda.manual_seed(state)
        yield


def generator_in_its_present_state() -> torch.Generator:
    """A generator that goes on as PyTorch's own would from here."""
    if current_device().type == "cuda":
        return torch.Generator("cuda").set_state(torch.cuda.get_rng_state())
    return torch.Generator("cpu").set_state(torch.get_rng_state())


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
        place = current_device(), torch.get_default_dtype()
        return remembered(place, *args, **kwargs)

    return call


def usable_memory() -> float:
    """The bytes that this process may take: the device's, or less under a cap such as Slurm's."""
    if current_device().type == "cuda":
        return torch.cuda.mem_get_info()[1]
    limits = [psutil.virtual_memory().total]
    if sys.platform == "linux":
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
        with suppress(OSError, ValueError):
            group = Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip()
            for folder in (Path(group), *Path(group).parents):
                with suppress(OSError, ValueError):  # No such file, or "max".
                    limits.append(int(Path("/sys/fs/cgroup", folder, "memory.max").read_text()))
    return float(min(limit for limit in limits if limit > 0))


def require_memory(needed: float, what: str, advice: str) -> None:
    """Refuse work of `needed` bytes that cannot be held."""
    if needed > 1e8:
        present = usable_memory()
        require(
            needed <= 0.8 * present,
            f"{what} needs about {needed / 1e9:,.0f} GB, and this machine allows"
            f" {present / 1e9:,.0f} GB. {advice}",
        )


def progress(
    items: Iterable[T], label: str, total: int | None = None, done: int = 0
) -> Iterable[T]:
    """A progress bar, which appears only on a terminal and only once the work proves long."""
    bar: Iterable[T] = tqdm(
        items, desc=label, total=total, initial=done, delay=1.5, leave=False, disable=None
    )
    return bar
