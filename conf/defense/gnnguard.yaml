label: GNNGuard
_target_: rege_bench.defenses.gnnguard.GNNGuard
selects: {training: no_decay}
hidden: 16
dropout: 0.5
threshold: 0.1
guard_without_features: true
