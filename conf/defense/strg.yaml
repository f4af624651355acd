label: STRG
_target_: rege_bench.defenses.strg.STRG
selects: {model: gcn, training: standard}
guesses: 80
width: 1024
mlp_epochs: 200
