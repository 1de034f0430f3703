defaults: [hmm, _self_]

schedule: [ibm2, ibm2, ibm2, ibm2, ibm2]
