defaults: [hmm, _self_]

schedule: [ibm2, ibm2, hmm, hmm, ibm3, ibm4]
