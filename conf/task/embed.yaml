_target_: rege_bench.tasks.embed.Embed
selects: {defense: auto}
outputs: [output, overwrite]
output: out
overwrite: false
