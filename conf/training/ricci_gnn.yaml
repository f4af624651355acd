# REGE's settings for Ricci-GNN. The epochs are those of one drawn graph.
_target_: rege_bench.training.loop.Training
tasks: [node_classification, embed]
epochs: 100
lr: 1.0e-3
weight_decay: 0.0
decay_on: all
select: accuracy
