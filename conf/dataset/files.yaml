_target_: rege_bench.data.files.Files
files: [edges, features, labels, split]
edges: null
features: null
labels: null
split: null
header: null
label_column: null
lcc: false
split_seed: null
train_share: null
validation_share: null
