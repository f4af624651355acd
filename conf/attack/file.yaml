_target_: rege_bench.data.attacked.AttackedFile
files: [path]
path: null
