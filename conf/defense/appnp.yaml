label: APPNP
_target_: rege_bench.defenses.appnp.APPNP
selects: {training: appnp}
hidden: 64
dropout: 0.5
hops: 10
teleport: 0.1
unit_features: true
