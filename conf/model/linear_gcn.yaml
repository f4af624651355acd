defaults: [gcn, _self_]
relu: false
