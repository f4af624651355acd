label: ACM
_target_: rege_bench.data.published.ACM
lcc: false
