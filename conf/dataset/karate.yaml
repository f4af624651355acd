_target_: rege_bench.data.embedded.Karate
lcc: false
split_seed: null
train_share: null
validation_share: null
