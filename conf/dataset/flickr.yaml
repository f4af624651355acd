label: Flickr
_target_: rege_bench.data.published.Social
graph: Flickr
lcc: false
split_seed: null
train_share: null
validation_share: null
