label: Clean
_target_: rege_bench.data.attacked.NoAttack
