_target_: rege_bench.tasks.anomaly_detection.AnomalyDetection
selects: {model: gae, training: standard}
# `code` is the authors' repository, which the published table fits, and `text` their paper.
switches: [protocol]
protocol: code
normalize_features: false
components: {by: task.protocol, code: 100, text: null}
clique_size: {by: task.protocol, code: 25, text: 15}
cliques: {by: dataset.name, blogcatalog: 10, flickr: 15, default: null}
candidates: 50
injection_seed: 0
