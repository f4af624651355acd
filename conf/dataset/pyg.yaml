_target_: rege_bench.data.convert.PygDataset
dataset: KarateClub
arguments: null
lcc: false
split_seed: null
