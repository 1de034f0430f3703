defaults: [default, _self_]

edges: 6
candidates: 5
hypotheses: 3
threshold: 5.0
table_limit: 8
distortion_limit: 0
