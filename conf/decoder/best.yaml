defaults: [default, _self_]

edges: 160
candidates: 200
hypotheses: 100
threshold: 9.0
table_scan: 100
table_limit: 20
