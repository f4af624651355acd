_target_: rege_bench.tasks.predict.Predict
# Records leave the fitted folder's path out, as they do the output's, and keep its model's hash.
outputs: [fitted, output, overwrite]
fitted: null
same_nodes: null
output: predicted
overwrite: false
