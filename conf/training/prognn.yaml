# The settings of Pro-GNN's Metattack scripts.
_target_: rege_bench.training.loop.Training
tasks: [node_classification, embed]
epochs: {by: dataset.name, pubmed: 100, default: 1000}
lr: {by: dataset.name, pubmed: 0.01, default: 5.0e-4}
weight_decay: 5.0e-4
decay_on: all
select: either
