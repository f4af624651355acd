label: RUNG
_target_: rege_bench.defenses.rung.RUNG
selects: {training: rung}
hidden: 64
dropout: 0.5
steps: 10
gamma: 6.0
anchor: 0.1111
root_twice: true
