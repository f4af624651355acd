label: Auto (ours)
caveat: blends its experts on the validation labels, and without features its REGE+ names communities by them
caveat_on: [polblogs]
_target_: rege_bench.defenses.auto.method.Auto
experts: [features, damped_features, smoothed, hops, place, labels, propagation, feature_forest, forest, label_forest, feature_boosting, boosting, network, rege_plus]
folds: 5
width: 64
slow_experts_up_to: 50000
