label: Tolokers
_target_: rege_bench.data.published.Heterophilous
graph: tolokers
lcc: false
split_number: 0
split_seed: null
train_share: null
validation_share: null
