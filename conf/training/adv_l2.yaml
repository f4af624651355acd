defaults: [parts/adversarial@_here_, _self_]
label: AT-L2
norm: l2
# Picked for closeness to the published tables. docs/autoencoders.md shows both rules.
radius_rule: {by: task.name, link_prediction: paper, default: code}
feature_epsilon:
  by: task.name
  link_prediction: {by: dataset.name, pubmed: {by: model.name, gae_plus: 0.3, default: 1.0}, default: 0.3}
  clustering: {by: dataset.name, pubmed: 1.0, default: 0.5}
  anomaly_detection: {by: dataset.name, blogcatalog: 1.0e-3, flickr: 0.3, default: 1.0e-2}
edge_epsilon:
  by: task.name
  anomaly_detection: {by: dataset.name, flickr: 1.0e-6, default: 5.0e-5}
  default: 1.0e-3
