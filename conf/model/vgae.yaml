defaults: [gae, _self_]
variational: true
