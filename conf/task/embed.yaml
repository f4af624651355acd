_target_: rege_bench.tasks.embed.Embed
selects: {defense: rege_d}
outputs: [output, overwrite]
output: out
overwrite: false
