label: DICE
_target_: rege_bench.attacks.dice.DICE
rate: 0.1
seed: 0
source: compute
knows: training_labels
aims_at: null
