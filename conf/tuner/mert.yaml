defaults: [expected-bleu, _self_]

method: mert
settled: 0 # never stop for that, since new random directions may still gain
