label: Pro-GNN's Nettack (targets)
_target_: rege_bench.data.prognn_nettack.ProGnnNettack
per_target: 5
