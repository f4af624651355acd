defaults: [parts/adversarial@_here_, _self_]
label: AT-Linf
norm: linf
feature_epsilon: {by: dataset.name, pubmed: 5.0e-3, flickr: {by: task.name, anomaly_detection: 0.5, default: 1.0e-3}, default: 1.0e-3}
edge_epsilon:
  by: task.name
  anomaly_detection: {by: dataset.name, flickr: 1.0e-3, default: 0.3}
  default: {by: dataset.name, pubmed: 0.3, default: 0.1}
