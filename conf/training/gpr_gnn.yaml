# The settings of GPR-GNN's code. Its weight decay is defense.mlp_decay.
_target_: rege_bench.training.loop.Training
tasks: [node_classification, embed]
epochs: 1000
lr: {by: dataset.name, pubmed: 0.05, chameleon: 0.05, squirrel: 0.05, default: 0.01}
weight_decay: 0.0
decay_on: all
select: loss
patience: 200
