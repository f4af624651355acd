label: Feature noise
_target_: rege_bench.attacks.noise.FeatureNoise
rate: 0.1
seed: 0
