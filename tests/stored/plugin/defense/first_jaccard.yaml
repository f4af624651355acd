_target_: first_jaccard.Jaccard
selects: {model: gcn, training: standard}
threshold: {choose: [0.01, 0.05]}
