# The interface messages of the gramps package (the `demo` extra), which has them in some forty languages.
name: demo
dev_size: 300 # messages in the dev set
test_size: 400 # messages in the test set
min_words: 4 # the fewest words in a dev or test message, since BLEU counts 4-grams
