defaults: [parts/rege@_here_, parts/views@_here_, parts/model_radii@_here_, _self_]
label: REGE (M)
