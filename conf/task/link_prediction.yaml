_target_: rege_bench.tasks.link_prediction.LinkPrediction
selects: {model: gae, training: standard}
normalize_features: true
