noise:
  by: defense.recipe
  code: {by: dataset.name, citeseer: 10.0, default: 1.0}
  text: 1.0
radii:
  _target_: rege_bench.uncertainty.data_radii.DataRadii
  measure: binary_deviation
  first_rank: 10
  step: {by: defense.recipe, code: 25, text: 5}
  cut: {by: defense.recipe, code: false, text: true}
  rescale: {by: defense.recipe, code: true, text: false}
