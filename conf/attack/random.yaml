label: Random
_target_: rege_bench.attacks.random.RandomFlips
rate: 0.1
seed: 0
source: compute
