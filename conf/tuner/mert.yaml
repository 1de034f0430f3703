defaults: [expected-bleu, _self_]

method: mert
