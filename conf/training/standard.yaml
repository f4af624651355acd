_target_: rege_bench.training.loop.Training
epochs:
  by: task.name
  link_prediction: {by: dataset.name, pubmed: 1000, default: 600}
  clustering: {by: dataset.name, pubmed: 800, default: 400}
  anomaly_detection: 300
  default: 200
lr: 0.01
weight_decay: {by: task.name, node_classification: 5.0e-4, embed: 5.0e-4, default: 0.0}
decay_on: all
select: {by: task.name, node_classification: either, embed: either, default: last}
