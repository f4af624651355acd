label: Cora
_target_: rege_bench.data.published.Citation
graph: cora
source: {by: task.name, node_classification: nettack, embed: nettack, predict: nettack, radii: nettack, default: planetoid}
lcc: {by: task.name, node_classification: true, default: false}
split_seed: null
splitter: null
train_share: null
validation_share: null
