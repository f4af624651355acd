import json
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from rege_bench.attacks import adaptive
from rege_bench.cli.main import main
from rege_bench.data.embedded import Synthetic
from rege_bench.uncertainty.model_radii import ModelRadii

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    os.environ["REGE_BENCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["WANDB_MODE"] = "offline"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache."""
    monkeypatch.setenv("REGE_BENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.fixture(scope="session")
def small():
    return Synthetic(nodes=60, classes=3, features=30, words=6, signal=0.6).load()


@pytest.fixture
def mirror():
    if not Path(os.environ.get("REGE_BENCH_MIRROR", "/nowhere"), "danielzuegner").is_dir():
        pytest.skip("REGE_BENCH_MIRROR does not point at the real graphs")


@dataclass
class Finished:
    code: int
    out: str
    err: str


class Command:
    """The command, run in this process with a results folder of its own."""

    def __init__(self, folder, capsys):
        self.results, self._capsys = folder / "results", capsys

    def __call__(self, *arguments, code=0):
        words = [word for argument in arguments for word in str(argument).split()]
        if words[0] in ("tables", "figures", "report"):
            self.results.mkdir(exist_ok=True)
            words.append(f"results_dir={self.results}")
        else:
            words = self._with_defaults(words)
        finished = Finished(main(words), *self._capsys.readouterr())
        assert finished.code == code, finished
        return finished

    def _with_defaults(self, words):
        verb = int(words[0] in ("compare", "tune"))
        return [*words[:verb], "logger=none", f"results_dir={self.results}", *words[verb:]]

    def refused(self, *arguments):
        """The one clear message of a command that must fail."""
        code = main(self._with_defaults(" ".join(arguments).split()))
        message = self._capsys.readouterr().err
        assert code == 2
        assert message.startswith("Error: ") and message.count("\n") == 1, message
        assert "traceback" not in message.lower()
        return message

    def records(self, status="ok"):
        found = (json.loads(path.read_text()) for path in (self.results / "runs").glob("*.json"))
        return sorted((r for r in found if r["status"] == status), key=lambda r: r["created"])


@pytest.fixture
def cli(tmp_path, capsys):
    return Command(tmp_path, capsys)


@pytest.fixture
def small_student(monkeypatch):
    """Model radii in a hundredth of a second, for the tests of everything else in `embed`."""
    small = ModelRadii(teacher_epochs=5, width=8, max_batches=1)
    monkeypatch.setattr("rege_bench.own_graph.answering.QUICK", small)


@pytest.fixture
def quick_tries(monkeypatch):
    """The attacks inside the adaptive one, which take no settings from it, on a few steps."""
    few_steps = {name: partial(kind, steps=5) for name, kind in adaptive.ON_SURROGATES.items()}
    few_steps["meta_pgd"] = partial(adaptive.MetaPGD, steps=20, ascent_steps=2, exchanges=3)
    monkeypatch.setattr(adaptive, "ON_SURROGATES", few_steps)
    monkeypatch.setattr(adaptive, "MetaPGD", few_steps["meta_pgd"])
