resources: true # train each resource alone, and all but each
every_combination: 4 # with at most this many bilingual resources, train every combination of them too
sizes: [30, 60, 125, 250] # lines of the dev set to tune on and to train on; the whole set is added
