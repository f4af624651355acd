_target_: rege_bench.reporting.loggers.Logger
