label: GCN on validation
caveat: is a control that trains on the validation labels, which the usual attacks leave clean
_target_: rege_bench.defenses.validation_control.TrainedOnValidation
selects: {model: gcn, training: standard}
