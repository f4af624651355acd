label: Label noise
_target_: rege_bench.attacks.noise.LabelNoise
rate: 0.1
seed: 0
