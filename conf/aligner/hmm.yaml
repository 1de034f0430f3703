schedule: [ibm2, ibm2, hmm, hmm] # the model of each EM pass; the last one also makes the links
agreement: true # false trains the two directions apart
warm_up: 2 # passes that agree by the geometric mean, not the product, and leave nothing out
leave_one_out: true # train on each pair without the counts of its own earlier links
symmetrize: posterior # how the two directions are merged; or forward, reverse, intersection, union, grow, grow-diag, grow-diag-final, grow-diag-final-and
threshold: 0.5 # `posterior` keeps the links whose mean posterior is above this
prefix: 5 # rare words count as their first letters; 0 keeps every word whole
whole_word_count: 100 # words seen this often stay whole
spelling: 1.0 # prior count for two words that are spelt alike
smoothing: 5.0 # prior count of each word, spread over the other vocabulary
null_probability: 0.2 # the prior chance that a word translates nothing
tension: 4.0 # how strongly ibm2 favours the diagonal
insertion: 0.15 # ibm3 to ibm5: the chance that a linked word brings one from null
least_posterior: 0.003 # ibm3 to ibm5 try only the links that the HMM finds this likely
most_origins: 6 # and of those, only this many for each word
classes: 50 # word classes of each side, for ibm4 and ibm5, and for `pivotmt classes`
max_length: 200 # longer pairs are aligned in fragments along the diagonal
