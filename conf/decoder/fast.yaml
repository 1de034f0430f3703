defaults: [default, _self_]

edges: 4
candidates: 3
threshold: 4.0
table_scan: 4
table_limit: 4
distortion_limit: 0
