_target_: rege_bench.training.loop.Training
epochs:
  by: model.name
  gae_plus: {by: dataset.name, pubmed: 200, default: 80}
  default:
    by: task.name
    link_prediction: {by: dataset.name, pubmed: 1000, default: 600}
    clustering: {by: dataset.name, pubmed: 800, default: 400}
    anomaly_detection: 300
    default: 200
lr: {by: model.name, gae_plus: {by: dataset.name, pubmed: 0.03, default: 0.01}, default: 0.01}
weight_decay: {by: task.name, node_classification: 5.0e-4, embed: 5.0e-4, default: 0.0}
decay_on: all
select:
  by: task.name
  node_classification: either
  embed: either
  default: {by: model.name, gae_plus: auc, default: last}
