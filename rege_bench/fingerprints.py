"""Names by content, for values, files and the source code behind a method."""

import ast
import hashlib
import importlib.util
import json
import sys
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = __name__.partition(".")[0]


def digest(*parts: Any) -> str:
    """A short hash of JSON values, arrays, settings, and objects with a `fingerprint`."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_plain).encode()).hexdigest()[
        :16
    ]


def _plain(value: Any) -> Any:
    if hasattr(value, "fingerprint"):
        return value.fingerprint
    if hasattr(value, "model_dump"):
        return [type(value).__qualname__, dict(value)]
    return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest(*names: str) -> str:
    """A hash of the modules that define the dotted `names`, and of what those import.

    Nothing is imported. Comments, docstrings and layout do not count. Imports are followed
    through this package, the names' own packages and any code outside site-packages.
    """
    own = {PACKAGE, *(name.partition(".")[0] for name in names)}
    sources: dict[str, str] = {}
    pending = list(names)
    while pending:
        found = _locate(pending.pop())
        if found is not None and found[0] == PACKAGE:  # It loads its public names lazily.
            found = _locate(f"{PACKAGE}.api")
        if found is None or found[0] in sources:
            continue
        module, path = found
        if module.partition(".")[0] in own or not {"site-packages", "dist-packages"} & {
            *path.parts
        }:
            sources[module], imports = _read(module, path)
            pending += imports
    return digest(sources)


@cache
def _locate(name: str) -> tuple[str, Path] | None:
    """The longest prefix of a dotted name that is a module with Python source, and its file."""
    top, *rest = name.split(".")
    if top in sys.stdlib_module_names or top == "__main__":
        return None
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # A stand-in in sys.modules, which has no source.
        return None
    if spec is None:
        return None
    for depth in range(len(rest), 0, -1):
        for folder in spec.submodule_search_locations or ():
            stem = Path(folder, *rest[:depth])
            for path in (stem.with_suffix(".py"), stem / "__init__.py"):
                if path.is_file():
                    return ".".join([top, *rest[:depth]]), path
    return (top, Path(spec.origin)) if spec.origin and spec.origin.endswith(".py") else None


@cache
def _read(module: str, path: Path) -> tuple[str, list[str]]:
    tree = ast.parse(path.read_bytes())
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            if ast.get_docstring(node) is not None:
                node.body = node.body[1:]
        elif isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            imports += [f"{base}.{alias.name}" for alias in node.names]
    return digest(ast.unparse(tree)), imports
