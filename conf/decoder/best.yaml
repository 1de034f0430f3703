defaults: [default, _self_]

edges: 160
candidates: 200
hypotheses: 100
threshold: 8.0
