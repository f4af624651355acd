defaults: [meta, _self_]
_target_: rege_bench.attacks.grad.GraD
momentum: {by: dataset.name, cora_ml: 0.97, polblogs: 0.99, default: 0.9}
