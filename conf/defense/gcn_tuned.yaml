# The GCN that Mujkanovic et al. (NeurIPS 2022) tuned for their envelopes.
label: GCN (tuned)
_target_: rege_bench.defenses.gcn.Undefended
selects: {model: tuned_gcn, training: tuned_gcn}
