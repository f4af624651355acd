# For editors and type checkers, which cannot follow the lazy import in __init__.py.
from rege_bench.api import *  # noqa: F403

__version__: str
