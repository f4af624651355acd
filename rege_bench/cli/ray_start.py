"""Starting Ray, or joining a cluster, before Hydra's launcher does.

The launcher would set `object_store_memory`, which Ray refuses for a running cluster. And a local
Ray would listen on the network, report its usage and ask the clouds' metadata addresses.
"""

import os
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

REAL_HOME = "REGE_BENCH_REAL_HOME"
OBJECT_STORE_BYTES = 80 * 2**20  # Ray's least. A job returns only its report.


@contextmanager
def connected(settings: dict[str, Any]) -> Iterator[None]:
    """`settings` are the arguments of `ray.init`."""
    if settings.get("address") not in (None, "local"):
        with _session(settings):
            yield
        return

    # Ray asks the metadata addresses unless its home folder describes a cluster.
    local = {"object_store_memory": OBJECT_STORE_BYTES, **settings}
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        private = {
            "HOME": home,
            REAL_HOME: str(Path.home()),
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this means loopback only.
        }
        with patch.dict(os.environ, private), _session({**local, "address": "local"}):
            yield


def restore_home() -> None:
    """A job needs the real home folder, where its cache and its W&B key are."""
    if REAL_HOME in os.environ:
        os.environ["HOME"] = os.environ[REAL_HOME]


@contextmanager
def _session(settings: dict[str, Any]) -> Iterator[None]:
    import ray

    ray.init(**settings)
    try:
        yield
    finally:
        ray.shutdown()
