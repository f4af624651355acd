label: ProGNN
_target_: rege_bench.defenses.prognn.ProGNN
selects: {model: gcn, training: prognn}
switches: [schedule]
schedule: fast
# On PolBlogs and PubMed a larger β moves the graph further in each epoch, so they take shorter strides.
stride: {by: defense.schedule, fast: {by: dataset.name, polblogs: 10, pubmed: 10, default: 50}, exact: 1}
alpha: {by: dataset.name, polblogs: 1.0e-4, pubmed: 0.3, default: 5.0e-4}
beta: {by: dataset.name, polblogs: 5.0, pubmed: 2.5, default: 1.5}
gamma: 1.0
smoothness: {by: dataset.name, citeseer: 1.0e-4, polblogs: 0.0, default: 1.0e-3}
structure_lr: 0.01
weight_steps: {by: dataset.name, pubmed: 30, default: 2}
