_target_: rege_bench.data.attacked.NoAttack
