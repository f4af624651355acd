label: Nettack (targets)
_target_: rege_bench.attacks.nettack.Nettack
per_target: 5
min_degree: 11
max_targets: null
seed: 0
hidden: 16
cutoff: 0.004
