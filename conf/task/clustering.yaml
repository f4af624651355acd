_target_: rege_bench.tasks.clustering.Clustering
selects: {model: gae, training: standard}
normalize_features: true
