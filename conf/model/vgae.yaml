defaults: [gae, _self_]
label: VGAE
variational: true
