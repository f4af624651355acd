label: Chameleon
_target_: rege_bench.data.published.Heterophilous
graph: chameleon_filtered
lcc: false
split_number: 0
split_seed: null
train_share: null
validation_share: null
