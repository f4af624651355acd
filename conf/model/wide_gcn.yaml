# GraphReshape's network.
defaults: [gcn, _self_]
hidden: 50
dropout: 0.0
init: fan_in
