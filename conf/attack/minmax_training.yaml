# MinMax on the loss of the training nodes alone, which REGE's published columns resemble.
defaults: [minmax, _self_]
label: MinMax on training nodes
_target_: rege_bench.attacks.minmax.MinMaxOnTraining
