_target_: jaccard.Jaccard
selects: {model: gcn, training: standard}
threshold: {choose: [0.01, 0.05]}
