defaults: [meta, _self_]
label: Meta (margin)
_target_: rege_bench.attacks.meta.MetaMargin
