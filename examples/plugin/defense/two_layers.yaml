_target_: two_layers.TwoLayers
selects: {training: standard}
hidden: 32
