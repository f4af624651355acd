_target_: rege_bench.training.adversarial.AdversarialTraining
tasks: [link_prediction, clustering, anomaly_detection]
epochs:
  by: model.name
  gae_plus: {by: dataset.name, pubmed: 100, default: 40}
  default:
    by: task.name
    link_prediction: {by: dataset.name, pubmed: 800, default: 600}
    clustering:
      by: dataset.name
      pubmed: 800
      default: {by: model.name, vgae: 600, default: 400}
    anomaly_detection: 300
lr: {by: model.name, gae_plus: {by: dataset.name, pubmed: 0.03, default: 0.01}, default: 0.01}
weight_decay: 0.0
select: {by: model.name, gae_plus: auc, default: last}
edge_range: {by: task.name, link_prediction: non_negative, clustering: unit, anomaly_detection: free}
steps: 1
step_scale: 1.0
strength:
  by: model.name
  gae_plus: {by: dataset.name, pubmed: 1.0, default: 40.0}
  default: {by: task.name, anomaly_detection: 5.0, default: 4.0}
