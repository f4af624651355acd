defaults: [parts/rege@_here_, parts/data_radii@_here_, _self_]
label: REGE-NCT (D)
views: null
