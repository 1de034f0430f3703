defaults: [nbest, _self_]

name: consensus # minimum Bayes risk over the lists of several systems
systems: [cascade] # other strategies, with their default settings; cascade stands for every path
sharpness: 0.8 # scales a system's scores into probabilities over its list
