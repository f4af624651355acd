defaults: [parts/rege@_here_, parts/model_radii@_here_, _self_]
label: REGE-NCT (M)
views: null
