label: GADC
_target_: rege_bench.defenses.gadc.GADC
selects: {training: gadc}
hidden: 32
dropout: 0.5
diffusion: 1.0
hops: 6
