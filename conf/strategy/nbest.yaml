name: nbest # lists are carried through every hop, and ranked with the features of all hops
size: 96 # candidates from each path
pivot_texts: 8 # carried from each hop to the next; they share the path's candidates
beam: default # a name in conf/decoder: the widest search for each of those texts
