name: select # each sentence keeps the result of the path whose score is highest
# raw: the last decoder's; calibrated: a score of all hops, fitted on dev so that paths compare.
score: null # null is raw, unless only some paths end in a neural leg
