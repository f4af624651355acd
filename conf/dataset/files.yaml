# docs/input.md says what each setting does. Null leaves the choice to the reader.
_target_: rege_bench.data.files.Files
files: [edges, features, labels, split]
edges: null
features: null
labels: null
split: null

source_column: null
target_column: null
weight_column: null
directed: null
bipartite: null
header: null
format: null
edge_sheet: null

id_column: null
label_column: null
split_column: null
ignore_columns: null
category_columns: null
no_label: null
raw_features: null
node_header: null
node_sheet: null

separator: null
decimal: null
day_first: null

lcc: false
split_seed: null
train_share: null
validation_share: null
