distortion_limit: 6 # the longest jump between phrases, in words; at most 12

class_lms: [] # an LM over word classes for each number of classes
bilingual_lms: [] # an LM over linked words for each 0, and over their classes for each number of classes
symbol_lm_order: 5 # the order of the class and bilingual LMs

templates: none # alignment templates: none, or backoff for the phrases that the table lacks
template_classes: 100 # word classes for each language
pooled_prefixes: [] # align again with each as aligner.prefix, and count the phrases of all the alignments
# Copy unknown words, or guess at them: cautious where the case rules out a name, bold for nouns too.
# eager is cautious, and reads what is left as a known word that starts in the same way.
unknown_words: auto # auto is cautious for several corpora, or one that will leave many words unknown; otherwise it is copy

# The weights before tuning. Signs are Moses': a negative word weight favours longer output.
table_weights: [0.22, 0.2, 0.26, 0.18] # inverse phrase, inverse lexical, direct phrase, direct lexical
word_weight: -0.7 # for the number of words
phrase_weight: 0.25 # for the number of phrases
distortion_weight: 0.2 # for the length of jumps
reordering_weight: 0.3 # for each score of the reordering model
template_weights: [0, 0, -0.5] # template, lexicon, count; on top of the table's weights
lm_weight: 0.44 # shared among the language models
symbol_lm_weight: 0.05 # for each class or bilingual LM, and taken out of lm_weight
