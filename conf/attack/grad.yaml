defaults: [meta, _self_]
label: GraD
_target_: rege_bench.attacks.grad.GraD
momentum: {by: dataset.name, cora_ml: 0.97, polblogs: 0.99, pubmed: 0.98, default: 0.9}
