"""The command. Nothing heavy is imported until a job has to run."""

import argparse
import gc
import sys
import textwrap
from pathlib import Path

from rege_bench import __version__
from rege_bench.cli.options import HydraOptions
from rege_bench.errors import RegeError, require
from rege_bench.runs.options import ALL_GROUPS

REPORTS = ("tables", "figures", "report")
HELP = """\
examples:
  %(prog)s dataset=cora attack=meta defense=rege_d
  %(prog)s -m dataset=cora attack.rate=0.01,0.03,0.07,0.1 defense=gcn,rege_d
  %(prog)s task=link_prediction dataset=cora model=vgae training=adv_l2
  %(prog)s task=embed dataset=files dataset.edges=e.csv dataset.labels=y.csv output=out
  %(prog)s task=predict fitted=out dataset=files dataset.edges=e2.csv output=out2
  %(prog)s compare dataset=cora attack.rate=0.01,0.1 defense=gcn,rege_d focus=rege_d output=paper
  %(prog)s tune dataset=cora defense=gcn 'training.lr=tag(log,interval(0.001,0.1))' trials=30
  %(prog)s tables | figures | report [results_dir=DIR]

groups (the default is dataset=synthetic attack=meta defense=rege_d):
{groups}

settings (--cfg job shows those of the chosen options):
  attack.rate=0.1          flips, as a share of the edges
  runs=10 seed=0           the number of seeds, and the first of them
  dataset.lcc=BOOL         keep only the largest component
  predictions=DIR          save each node's predictions
  export=DIR               save the attacked graph and its split, for PyG and DeepRobust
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


def command() -> int:
    """The entry point. Importing PyTorch makes a million objects that never become garbage, and
    searching them, again and again and once more at exit, is a fifth of a short job."""
    gc.set_threshold(200_000)
    try:
        return main()
    finally:
        gc.freeze()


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
        options = HydraOptions(args.config_dir)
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


def _listed(group: str, options: HydraOptions) -> str:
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


def _with_hydra(args: argparse.Namespace, options: HydraOptions) -> int:
    import yaml
    from hydra.errors import HydraException
    from omegaconf.errors import OmegaConfBaseException

    try:
        return _run(args, options)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise RegeError(str(error)) from error


def _run(args: argparse.Namespace, options: HydraOptions) -> int:
    import yaml

    from rege_bench.cli import execute, launch, summary
    from rege_bench.cli.plan import plan

    launch.log_to_terminal()
    launch.import_from(options.config_dirs)
    command = args.overrides.pop(0) if args.overrides[:1] in (["compare"], ["tune"]) else None
    require(not (command and args.cfg), f"--cfg shows the jobs of a run. Leave `{command}` out.")
    for_hydra = list(filter(launch.is_for_hydra, args.overrides))
    overrides = [text for text in args.overrides if text not in for_hydra]
    if command == "tune":
        from rege_bench.cli.tune import tune

        require(not for_hydra, "`tune` runs its trials one after another, and takes no launcher.")
        return tune(overrides, options)
    launcher = launch.launcher_overrides(for_hydra, options, sweep=bool(args.multirun or command))
    if command == "compare":
        from rege_bench.cli.compare import compare

        return compare(overrides, options, launcher)

    jobs = plan(overrides, options, sweep=args.multirun)
    if args.cfg:
        shown = [
            {**job.config, "logger": job.nodes["logger"], **job.run.model_dump(mode="json")}
            for job in jobs
        ]
        print(yaml.safe_dump_all(shown, sort_keys=False, allow_unicode=True), end="")
        return 0
    if any(job.run.dry_run for job in jobs):
        execute.list_missing(jobs)
        return 0
    if any(job.config["task"]["name"] == "predict" for job in jobs):
        options.import_own_methods()
    launched = execute.execute(jobs, options, launcher)
    if args.multirun:
        print("\n".join(summary.describe_sweep(jobs, launched)))
    else:
        summary.print_job(jobs[0], launched[0][1] if launched else None)
    return execute.exit_code(launched)
