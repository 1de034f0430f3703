name: select # each sentence keeps the result of the path whose score is highest
score: raw # the last decoder's; or calibrated: a score of all hops, fitted on dev so that paths compare
