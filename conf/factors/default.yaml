# What the tokens of each side carry, as in [surface, lemma, tag] for houses|house|NNS. Empty: | is ordinary text.
source: [] # the factors of source tokens
target: [] # the factors of target tokens
steps: null # such as [lemma:lemma, tag:tag]; null translates the lemma, and then the other factors that both sides have
lms: null # the target factors that get an LM; null is all that the text carries
classes: 100 # word classes for the factor `class`, which is induced where the text does not carry it
longest: 3 # the most words in a phrase that the steps translate
options: 8 # options kept for a phrase after each step, and for each word that is generated

# The weights before tuning.
step_weight: 0.05 # the weight of each score of the steps after the first, which has the table's weights
generation_weight: 0.1 # the weight of both generation scores
generated_weight: -0.5 # the weight of a phrase that was generated, not found in the table
