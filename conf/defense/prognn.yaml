_target_: rege_bench.defenses.prognn.ProGNN
selects: {model: gcn, training: prognn}
switches: [schedule]
schedule: fast
# PolBlogs' larger β moves the graph further in each epoch, so it takes shorter strides.
stride: {by: defense.schedule, fast: {by: dataset.name, polblogs: 10, default: 50}, exact: 1}
alpha: {by: dataset.name, polblogs: 1.0e-4, default: 5.0e-4}
beta: {by: dataset.name, polblogs: 5.0, default: 1.5}
gamma: 1.0
smoothness: {by: dataset.name, citeseer: 1.0e-4, polblogs: 0.0, default: 1.0e-3}
structure_lr: 0.01
weight_steps: 2
