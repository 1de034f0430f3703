defaults: [hmm, _self_]

schedule: [ibm1, ibm1, ibm1, ibm1, ibm1]
