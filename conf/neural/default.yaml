# Neural joint models rescore n-best lists when `decoder.rerank` is above 0, as it is in the preset best.
models: [] # each is forward, backward (right to left) or inverse (the source from the target)
embedding: 64 # the size of a word's vector
hidden: 192 # units in the hidden layer
epochs: 3 # passes over the corpus
