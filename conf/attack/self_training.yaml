# The adaptive attack on REGE+'s training, whichever defense then meets its flips.
defaults: [adaptive, _self_]
label: Self-training
defense: {_target_: rege_bench.defenses.rege_plus.REGEPlus}
tries: [training]
