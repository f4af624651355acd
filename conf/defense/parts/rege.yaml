# What all variants of REGE share. `code` is the authors' repository, and `text` their paper.
_target_: rege_bench.defenses.rege.REGE
selects:
  model: {by: defense.recipe, code: linear_gcn, text: gcn}
  training: curriculum
switches: [recipe]
recipe: code
patience: {by: dataset.name, pubmed: 60, default: 25}
radius_is: {by: defense.recipe, code: deviation, text: variance}
shuffle_radii: false
scale:
  _target_: rege_bench.uncertainty.spectrum.Scale
  exact_up_to: 5000
  components: 300
  anchors: 4000
