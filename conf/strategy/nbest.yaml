name: nbest # lists are carried through every hop, and ranked with the features of all hops
size: 96 # candidates from each path
pivot_texts: 8 # texts carried from each hop to the next; they share the path's candidates
beam: default # a name in conf/decoder: the widest search for each of those texts

# A neural leg is far slower than a decoder, so it gets less to do.
neural_pivot_texts: 2 # the most texts carried into it
neural_beam: 2 # its translations of each
neural_scored: 1 # the best candidates of each other system that it scores, as a last leg
