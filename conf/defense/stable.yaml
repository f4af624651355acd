label: STABLE
_target_: rege_bench.defenses.stable.STABLE
selects: {model: gcn, training: standard}
width: 512
encoder_epochs: {by: dataset.name, pubmed: 200, default: 10000}
# The authors' settings for the rates 0, 10 and 20 %. Validation picks one.
refinements:
  by: dataset.name
  citeseer:
    - {alpha: -0.5, k: 3, jaccard: 0.0, cosine: 0.1}
    - {alpha: -0.1, k: 5, jaccard: 0.02, cosine: 0.1}
    - {alpha: 0.1, k: 5, jaccard: 0.03, cosine: 0.1}
  polblogs:
    - {alpha: -0.5, k: 0, jaccard: 0.0, cosine: 0.1}
    - {alpha: 0.5, k: 3, jaccard: 0.0, cosine: 0.1, loops: 1.0}
    - {alpha: 2.0, k: 3, jaccard: 0.0, cosine: 0.1}
  default:
    - {alpha: -0.5, k: 1, jaccard: 0.0, cosine: 0.1}
    - {alpha: 0.3, k: 7, jaccard: 0.03, cosine: 0.1}
    - {alpha: 0.6, k: 7, jaccard: 0.03, cosine: 0.25}
