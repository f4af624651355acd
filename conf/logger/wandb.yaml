_target_: rege_bench.runs.loggers.WandB
mode: offline
project: rege_bench
entity: null
