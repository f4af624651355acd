"""From one set of overrides to a resolved job.

An option's YAML holds its constructor's arguments, and may hold these keys besides:
  selects   the options of other groups that it receives, unless the command line picks others
  tasks     the tasks that it makes sense for
  files     its keys that name input files, which records identify by content
  outputs   its keys that say where to write, which records leave out
  outputs_by_job  those of them under which each job gets a folder of its own
  label     its name in tables, where a `caveat` adds a remark to its row
  switches  its keys that only choose among other defaults
Any value can be `{by: some.key, value: ..., default: ...}`, to depend on another setting.
"""

import copy
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rege_bench.errors import RegeError, require
from rege_bench.runs.identity import METHOD_GROUPS, key_of
from rege_bench.runs.job import DISPLAY_KEYS, GROUPS, Job, RunSettings, file_name
from rege_bench.runs.options import Options, suggestion
from rege_bench.runs.records import file_stem

MISSING: Any = object()


@dataclass(frozen=True)
class Override:
    key: str
    value: Any
    adds: bool = False

    def __str__(self) -> str:
        return f"{self.key}={self.value if isinstance(self.value, str) else json.dumps(self.value)}"


def explained(error: ValidationError, group: str) -> RegeError:
    problem = error.errors()[0]
    path = [part for part in map(str, problem["loc"]) if part.isidentifier() and part.islower()]
    key = ".".join([group, *path] if group and not set(path[:1]) & set(GROUPS) else path)
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if problem["type"] == "missing" or problem["input"] is None:
        return RegeError(f"{key} is needed. Add {key}=... to the command.")
    if key in GROUPS and key != group:
        needed = problem.get("ctx", {}).get("class_name", "other")
        return RegeError(
            f"This {group} works only with a {needed} as its {key}. Leave {key}=... out."
        )
    if problem["type"] == "extra_forbidden":
        return RegeError(f"There is no setting {key}.")
    return RegeError(f"{key}={problem['input']} {message}." if path else message)


def leaves(node: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in node.items():
        if isinstance(value, dict) and not {"by", "choose"} & value.keys():
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def lookup(config: Any, key: str) -> Any:
    for part in key.split("."):
        config = config.get(part, MISSING) if isinstance(config, dict) else MISSING
    return config


def assign(config: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".")
    for part in parents:
        if not isinstance(config.get(part), dict):
            config[part] = {}
        config = config[part]
    config[last] = value


@dataclass
class Resolution:
    """`ignored` gives, for each override that has no effect on this job, the reason."""

    options: Options
    root: dict[str, Any]
    overrides: list[Override]
    ignored: dict[str, str] = field(default_factory=dict)
    _defaults: dict[str, Any] = field(default_factory=dict)
    _picked: dict[str, str] = field(default_factory=dict)

    def job(self) -> Job:
        self._choices = {
            o.key: str(o.value) for o in self.overrides if o.key in (*GROUPS, "logger")
        }
        self._config = copy.deepcopy(self.root)
        selects = self._config.pop("selects")
        for group, name in {**selects, "task": self._implied_task(selects["task"])}.items():
            self._include(group, name, by=None)
        for override in self.overrides:
            self._account_for(override)

        nodes = self._evaluated(self._config)
        if "${" in json.dumps(nodes):
            nodes = self.options.interpolated(nodes)
        try:
            run = RunSettings(**{key: nodes.pop(key) for key in self.root if key != "selects"})
        except ValidationError as error:
            raise explained(error, "") from None
        run = run.model_copy(update={"results_dir": run.results_dir.expanduser().absolute()})
        require(
            run.runs == 1 or "output" not in nodes["task"],
            "This task writes one seed's output. Leave `runs` out, and pick a `seed`.",
        )
        config = {group: _recorded(group, nodes[group]) for group in GROUPS if group in nodes}
        changed = {**self._picked}
        for key, default in self._defaults.items():
            value = lookup(config, key)
            if value is not MISSING and key != "attack.rate":
                default = self._evaluated(default)
                if value != default:
                    changed[key] = value
                else:
                    assign(config, key, default)  # 1 and 1.0 are one configuration.
        for key in nodes["task"].get("outputs_by_job", []):
            if nodes["task"][key] is not None:
                folder = f"{file_stem(config)}-{key_of(config, changed)[:8]}"
                nodes["task"][key] = str(Path(nodes["task"][key], folder))
        return Job(nodes, config, dict(sorted(changed.items())), run, overrides_of(config, changed))

    def _implied_task(self, default: str) -> str:
        for group in ("model", "training"):
            if group in self._choices:
                tasks = self.options.load(group, self._choices[group]).get("tasks", [default])
                if default not in tasks:
                    return str(tasks[0])
        return default

    def _include(self, group: str, default: str, by: str | None) -> None:
        node = self.options.load(group, self._choices.get(group, default))
        task = self._config.get("task", {}).get("name")
        if task and task not in node.get("tasks", [task]):
            self.ignored[group] = (
                f"{group}={node['name']} makes no sense for task={task}. "
                f"Use task={node['tasks'][0]}, or {group}={default}."
            )
            node = self.options.load(group, default)
        if by == "defense" and node["name"] != default:
            self._picked[group] = node["name"]
        self._config[group] = node
        for override in self.overrides:
            if override.key.startswith(f"{group}."):
                self._apply(override, f"{group}={node['name']}", dict(leaves(node, f"{group}.")))
        for inner, name in self._evaluated(node.get("selects", {})).items():
            self._include(inner, name, by=group)

    def _apply(self, override: Override, owner: str, settings: dict[str, Any]) -> None:
        default = lookup(self._config, override.key)
        known = [
            key
            for key in settings
            if not key.endswith((".name", "._target_")) and ".selects." not in key
        ]
        if (default is MISSING and not override.adds) or override.key.split(".")[1:] == ["name"]:
            hint = suggestion(override.key, known) or " `--cfg job` shows the settings."
            self.ignored[override.key] = f"{owner} has no setting {override.key}.{hint}"
            return
        self._defaults[override.key] = default
        assign(self._config, override.key, override.value)

    def _account_for(self, override: Override) -> None:
        group = override.key.partition(".")[0]
        if group not in (*GROUPS, "logger"):
            known = [*self.root, *GROUPS, "logger", "experiment", "output"]
            require(
                override.key in self.root and group != "selects",
                f"There is no setting {override.key}.{suggestion(override.key, known)} See --help.",
            )
            self._config[override.key] = override.value
        elif group not in self._config:
            is_defenses = group in METHOD_GROUPS and "defense" in self._config
            owner = "defense" if is_defenses else "task"
            self.ignored[override.key] = (
                f"{owner}={self._config[owner]['name']} uses no {group}, so {override} would have "
                f"no effect. Leave it out, or choose another {owner}."
            )

    def _evaluated(self, node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if "by" not in node:
            return {key: self._evaluated(value) for key, value in node.items()}
        case = self._evaluated(lookup(self._config, node["by"]))
        cases = {key: value for key, value in node.items() if key != "by"}
        found = [value for key, value in cases.items() if key == case]
        require(
            found or "default" in cases,
            f"{node['by']}={case} is none of {', '.join(map(str, cases))}.",
        )
        return self._evaluated(found[0] if found else cases["default"])


def _recorded(group: str, node: dict[str, Any]) -> dict[str, Any]:
    """A node as a record shows it. In `node` itself, its paths become absolute."""
    hidden = [
        "selects",
        "tasks",
        "files",
        "outputs",
        "outputs_by_job",
        *DISPLAY_KEYS,
        *node.get("outputs", []),
    ]
    shown = {key: copy.deepcopy(value) for key, value in node.items() if key not in hidden}
    for key in [*node.get("files", []), *node.get("outputs", [])]:
        if node[key] is not None and not isinstance(node[key], bool):
            path = Path(str(node[key])).expanduser().absolute()
            node[key] = str(path)
            if key in shown:
                require(path.is_file(), f"{group}.{key}: there is no file {path}.")
                try:
                    shown[key] = file_name(path)
                except OSError as error:
                    raise RegeError(f"Cannot read {path}: {error.strerror}.") from error
    return shown


def overrides_of(config: dict[str, Any], changed: dict[str, Any]) -> str:
    """The overrides that give this job."""
    groups = (
        ["dataset", "attack", "defense"]
        if "defense" in config
        else ["dataset", "model", "training"]
    )
    if config["task"]["name"] != "node_classification":
        groups.insert(0, "task")
    shown = {group: config[group]["name"] for group in groups if group in config}
    if "rate" in config.get("attack", {}):
        shown["attack.rate"] = config["attack"]["rate"]
    return " ".join(str(Override(*item)) for item in {**shown, **changed}.items())
