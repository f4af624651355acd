_target_: rege_bench.runs.loggers.Logger
