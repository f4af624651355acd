# The settings that Mujkanovic et al. tuned for GRAND.
_target_: rege_bench.training.loop.Training
tasks: [node_classification, embed]
epochs: 3000
lr: 0.05
weight_decay: {by: dataset.name, citeseer: 5.0e-4, default: 1.0e-4}
decay_on: all
select: loss
patience: 50
