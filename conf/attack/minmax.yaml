_target_: rege_bench.attacks.minmax.MinMax
rate: 0.1
seed: 0
source: compute
steps: 100
step_size: 200.0
draws: 10
retrain_steps: 0
