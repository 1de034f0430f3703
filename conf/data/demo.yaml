# The interface messages of the gramps package (the `demo` extra), which has them in some forty languages.
name: demo
dev_size: 300
test_size: 400
min_words: 4 # in a dev or test message, since BLEU counts 4-grams
