defaults: [expected-bleu, _self_]

method: mert
settled: 0 # its next random directions may still gain
