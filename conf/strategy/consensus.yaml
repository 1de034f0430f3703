defaults: [nbest, _self_]

name: consensus # minimum Bayes risk over the lists of several systems
systems: [cascade, triangulate] # other strategies, with their default settings; cascade stands for every path
paths_apart: true # build each of them once for each path, rather than once from all paths
sharpness: 0.8 # scales a system's scores into probabilities over its list
