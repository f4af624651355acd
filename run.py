"""The same command as `rege-bench`, for a checkout. `python run.py --help` lists the options."""

from rege_bench.cli.main import command

if __name__ == "__main__":
    raise SystemExit(command())
