views:
  _target_: rege_bench.uncertainty.views.Views
  rule: {by: defense.recipe, code: top, text: cut}
  share: 0.01
  first_rank: {by: defense.recipe, code: 5, text: 10}
  step: 5
  max_rank: null
  entries_per_node: 25
