"""Progress bars, which appear only on a terminal and only once the work proves long."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(
    items: Iterable[T], label: str, total: int | None = None, done: int = 0
) -> Iterable[T]:
    bar: Iterable[T] = tqdm(
        items, desc=label, total=total, initial=done, delay=1.5, leave=False, disable=None
    )
    return bar
