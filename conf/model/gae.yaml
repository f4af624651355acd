label: GAE
_target_: rege_bench.models.autoencoder.GAE
tasks: [link_prediction, clustering, anomaly_detection]
variational: false
hidden: 32
latent: {by: task.name, anomaly_detection: 32, default: 16}
loss: sampled
