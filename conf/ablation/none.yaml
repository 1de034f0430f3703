# Only the system and the baselines.
defaults: [default, _self_]

resources: false
sizes: []
