_target_: rege_bench.reporting.loggers.WandB
mode: offline
project: rege_bench
entity: null
