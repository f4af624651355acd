"""The command. Nothing heavy is imported until a job has to run."""

import argparse
import sys
import tempfile
import textwrap
from pathlib import Path

from rege_bench import __version__
from rege_bench.cli.options import ALL_GROUPS, Options
from rege_bench.errors import RegeError, require
from rege_bench.storage import CONF

REPORTS = ("tables", "figures", "report")
HELP = """\
examples:
  %(prog)s dataset=cora attack=meta defense=rege_d
  %(prog)s -m dataset=cora attack.rate=0.01,0.03,0.07,0.1 defense=gcn,rege_d
  %(prog)s task=link_prediction dataset=cora model=vgae training=adv_l2
  %(prog)s task=embed dataset=files dataset.edges=e.csv dataset.labels=y.csv output=out
  %(prog)s tables | figures | report [results_dir=DIR]

groups (the default is dataset=synthetic attack=meta defense=rege_d):
{groups}

settings (--cfg job shows those of the chosen options):
  attack.rate=0.1          flips, as a share of the edges
  runs=10 seed=0           the number of seeds, and the first of them
  dataset.lcc=BOOL         keep only the largest component
  results_dir=results      where records go
  device=auto              auto, cpu or cuda
  rerun=true               compute finished seeds again
  keep_earlier_code=true   count seeds that earlier code finished
  dry_run=true             list what is missing, and run nothing
  logger.mode=online       send runs to Weights & Biases
  hydra/launcher=joblib    run a sweep on all cores; also ray, submitit_slurm

environment:
  REGE_BENCH_MIRROR        a folder of data files, tried before the network
  REGE_BENCH_CACHE         where downloads, attacks and eigenpairs are kept
"""


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description="Robust graph embeddings, with an uncertainty radius for each node.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
    )
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="Hydra overrides")
    parser.add_argument("-h", "--help", action="store_true", help="show this help")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over a,b,c values")
    parser.add_argument("-c", "--cfg", choices=["job"], help="show the resolved settings, and stop")
    parser.add_argument(
        "-cd", "--config-dir", type=Path, action="append", default=[], metavar="DIR",
        help="a folder with options of your own",
    )  # fmt: skip
    parser.add_argument("--version", action="version", version=__version__)
    args = parser.parse_intermixed_args(argv)
    try:
        options = Options(args.config_dir)
        if args.help:
            parser.epilog = HELP.format(
                groups="\n".join(_listed(group, options) for group in ALL_GROUPS)
            )
            parser.print_help()
            return 0
        if args.overrides[:1] and args.overrides[0] in REPORTS:
            return _write_reports(*args.overrides)
        return _with_hydra(args, options)
    except RegeError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # As in `rege-bench ... | head`.
        sys.stdout = None
        return 141
    except KeyboardInterrupt:
        print("\nStopped. Finished seeds are kept, and the same command goes on.", file=sys.stderr)
        return 130


def _listed(group: str, options: Options) -> str:
    names = ", ".join(options.names(group)).replace("%", "%%")
    return textwrap.fill(names, 96, initial_indent=f"  {group:12}", subsequent_indent=" " * 14)


def _write_reports(kind: str, *overrides: str) -> int:
    from rege_bench.cli.summary import short
    from rege_bench.papers.outputs import write_outputs

    settings = dict(override.partition("=")[::2] for override in overrides)
    require(set(settings) <= {"results_dir"}, f"`{kind}` takes only results_dir=DIR.")
    folder = Path(settings.get("results_dir", "results")).expanduser()
    require(folder.is_dir() or not settings, f"There is no folder {folder}.")
    for path, note in write_outputs(kind, folder.absolute()):
        print(f"{short(path)}{note and ': '}{note}")
    return 0


def _with_hydra(args: argparse.Namespace, options: Options) -> int:
    import yaml
    from hydra import initialize_config_dir
    from hydra.errors import HydraException
    from omegaconf.errors import OmegaConfBaseException

    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            return _run(args, options)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise RegeError(str(error)) from error


def _run(args: argparse.Namespace, options: Options) -> int:
    import yaml

    from rege_bench.cli import launch, summary
    from rege_bench.cli.plan import plan
    from rege_bench.cli.resume import unfinished

    launch.log_to_terminal()
    launch.import_from(options.config_dirs)
    for_hydra = [
        text for text in args.overrides if text.lstrip("+~").startswith(("hydra.", "hydra/"))
    ]
    require(
        args.multirun or not any("launcher" in text for text in for_hydra),
        "A launcher runs sweeps. Add -m before the overrides.",
    )
    launcher = launch.launcher_overrides(for_hydra, options) if args.multirun else None
    jobs = plan(
        [text for text in args.overrides if text not in for_hydra], options, sweep=args.multirun
    )
    if args.cfg:
        shown = [
            {**job.config, "logger": job.nodes["logger"], **job.run.model_dump(mode="json")}
            for job in jobs
        ]
        print(yaml.safe_dump_all(shown, sort_keys=False, allow_unicode=True), end="")
        return 0

    work = unfinished(jobs)
    if any(job.run.dry_run for job in jobs):
        for job, seeds in work:
            print(f"{job.name}: {len(seeds)} of {job.run.runs} seeds missing")
        print(f"{len(work)} of {len(jobs)} jobs have work left.")
        return 0
    for folder in {job.run.results_dir / "runs" for job, _ in work}:
        _require_writable(folder)
    for job, _ in work:
        launch.build(job)  # A bad setting stops the sweep before it starts.
    reports = launch.launch(work, options, launcher)
    if args.multirun:
        lines = summary.describe_sweep(
            jobs, [(job, report) for (job, _), report in zip(work, reports, strict=True)]
        )
    else:
        lines = summary.describe_job(jobs[0], reports[0] if reports else None)
    for line in lines:
        print(line)
    errors = [error for report in reports for error in report.errors]
    if errors and not args.multirun:
        print(f"Error: {errors[0]}", file=sys.stderr)
    return int(bool(errors))


def _require_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"0")
    except OSError as error:
        raise RegeError(
            f"Cannot write to {folder}: {error.strerror}. Set results_dir=DIR."
        ) from error
