label: PubMed
_target_: rege_bench.data.published.Citation
graph: pubmed
source: planetoid
lcc: {by: task.name, node_classification: true, default: false}
split_seed: null
splitter: null
train_share: null
validation_share: null
