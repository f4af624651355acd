"""Names by content, for values, files and the source code behind a method."""

import ast
import hashlib
import importlib.util
import json
import os
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

PACKAGE = __name__.partition(".")[0]


def digest(*parts: Any) -> str:
    """A short hash of JSON values, arrays, files, settings, and objects with a `fingerprint`."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _plain(value: Any) -> Any:
    if hasattr(value, "fingerprint"):
        return value.fingerprint
    if hasattr(value, "model_dump"):
        return [type(value).__qualname__, {name: _as_file(part) for name, part in value}]
    if isinstance(value, Path):
        return file_digest(value) if value.is_file() else str(value)
    if callable(value):
        return value.__qualname__
    return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]


def _as_file(setting: Any) -> Any:
    """A setting may name its input file as plain text."""
    return Path(setting) if isinstance(setting, str) and os.path.isfile(setting) else setting


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def classes_in(value: Any) -> Iterator[str]:
    """The dotted names of the classes behind some settings, and behind those inside them."""
    if hasattr(value, "model_dump") and not isinstance(value, type):
        yield from classes_in([type(value), dict(value)])
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from classes_in(part)
    elif callable(value) and hasattr(value, "__qualname__"):
        yield f"{value.__module__}.{value.__qualname__}"


class _ImportWitness:
    """Notes the source of this package's and the user's modules as Python imports them.

    A file may be edited while a sweep runs, and results must carry the hash of the code that ran.
    The witness finds no module itself, so imports go on as they would without it.
    """

    def __init__(self) -> None:
        self.sources: dict[str, bytes] = {}

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> None:
        if _is_editable(name, next(iter(path or ()), "")):
            spec = PathFinder.find_spec(name, path)
            self.note(name, spec.origin if spec else None)

    def note(self, name: str, file: str | None) -> None:
        if file and file.endswith(".py") and _is_editable(name, file) and os.path.isfile(file):
            self.sources[name] = Path(file).read_bytes()


def _is_editable(module: str, place: str) -> bool:
    top = module.partition(".")[0]
    installed = "site-packages" in place or "dist-packages" in place
    return top == PACKAGE or not (installed or top in sys.stdlib_module_names)


_witness = _ImportWitness()


def watch_imports() -> None:
    for name, module in list(sys.modules.items()):
        _witness.note(name, vars(module).get("__file__") if hasattr(module, "__dict__") else None)
    sys.meta_path.insert(0, _witness)


def code_digest(*names: str) -> str:
    """A hash of the modules that define the dotted `names`, and of what those import.

    A module that is loaded counts as it was then, and any other as it is on disk. Comments,
    docstrings, layout and the modules' places do not count. Imports are followed through this
    package, the names' own packages and any code outside site-packages.
    """
    own = {name.partition(".")[0] for name in names}
    modules: dict[str, tuple[str, list[tuple[str, str]]]] = {}
    pending = list(names)
    while pending:
        module, path = _locate(pending.pop())
        if path is None or module in modules:
            continue
        if module.partition(".")[0] in own or _is_editable(module, str(path)):
            source = _witness.sources.get(module) if module in sys.modules else None
            package = module if path.name == "__init__.py" else module.rpartition(".")[0]
            modules[module] = _parsed(path.read_bytes() if source is None else source, package)
            pending += [imported for _, imported in modules[module][1]]
            if module.partition(".")[0] != PACKAGE and "." in module:
                pending.append(module.rpartition(".")[0])  # Its package's __init__.py runs first.

    def placeless(name: str) -> str:
        module = _locate(name)[0]
        return modules[module][0] + name.removeprefix(module) if module in modules else name

    parts = [
        [body, sorted((alias, placeless(imported)) for alias, imported in imports)]
        for body, imports in modules.values()
    ]
    return digest(sorted(map(placeless, names)), sorted(parts))


def _locate(name: str) -> tuple[str, Path | None]:
    """The longest prefix of a dotted name that is a module with Python source, and its file."""
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names or top == "__main__":
        return top, None
    module, path = _search(name, tuple(sys.path))
    # The package itself loads its public names lazily.
    return _locate(f"{PACKAGE}.api") if module == PACKAGE else (module, path)


@cache
def _search(name: str, _import_path: tuple[str, ...]) -> tuple[str, Path | None]:
    top, *rest = name.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # A stand-in in sys.modules, which has no source.
        spec = None
    if spec is None:
        return top, None
    for depth in range(len(rest), 0, -1):
        for folder in spec.submodule_search_locations or ():
            stem = Path(folder, *rest[:depth])
            for path in (stem.with_suffix(".py"), stem / "__init__.py"):
                if path.is_file():
                    return ".".join([top, *rest[:depth]]), path
    return top, Path(spec.origin) if spec.origin and spec.origin.endswith(".py") else None


@cache
def _parsed(source: bytes, package: str) -> tuple[str, list[tuple[str, str]]]:
    """A hash of a module's code, and its imports as (alias, dotted name)."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # Importing it will give the user the line.
        return hashlib.sha256(source).hexdigest(), []
    imports: list[tuple[str, str]] = []

    def strip(node: ast.AST) -> None:
        for part in ("body", "orelse", "finalbody", "handlers", "cases"):
            if isinstance(block := getattr(node, part, None), list):
                block[:] = [statement for statement in block if counts(statement)]

    def counts(node: ast.AST) -> bool:
        if isinstance(node, ast.Import):
            imports.extend((alias.asname or "", alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            imports.extend((alias.asname or "", f"{base}.{alias.name}") for alias in node.names)
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            strip(node)
            return True
        return False

    strip(tree)
    return digest(ast.unparse(tree)), imports
