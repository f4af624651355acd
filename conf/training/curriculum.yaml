# REGE's optimiser. The epochs are those of one view.
# PubMed is not in the paper; its settings were chosen on validation.
_target_: rege_bench.training.loop.Training
tasks: [node_classification, embed]
epochs: 100
lr: {by: defense.recipe, text: 0.01, default: {by: dataset.name, pubmed: 1.0e-3, default: 1.0e-4}}
weight_decay: {by: defense.recipe, text: 5.0e-4, default: {by: dataset.name, pubmed: 5.0e-4, default: 0.0}}
decay_on: all
select: accuracy
