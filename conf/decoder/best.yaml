defaults: [default, _self_]

edges: 150
candidates: 170
threshold: 9.8
table_scan: 100
table_limit: 20
rerank: 100
longest_part: 200
