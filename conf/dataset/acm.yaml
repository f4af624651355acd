_target_: rege_bench.data.published.ACM
lcc: false
