defaults: [default, _self_]

edges: 140
candidates: 160
threshold: 9.0
table_scan: 100
table_limit: 20
rerank: 100
