_target_: rege_bench.data.convert.PygDataset
dataset: KarateClub
arguments: null
lcc: false
split_number: null
split_seed: null
train_share: null
validation_share: null
