label: GAE+ (ours)
_target_: rege_bench.models.gae_plus.GAEPlus
tasks: [link_prediction, clustering]
hidden: {by: dataset.name, pubmed: 126, default: 510}
hops: 2
mask: {by: dataset.name, pubmed: 0.25, default: 0.5}
dropout: {by: dataset.name, pubmed: 0.2, default: 0.5}
