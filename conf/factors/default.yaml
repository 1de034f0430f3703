# What the tokens of each side carry, as in [surface, lemma, tag] for houses|house|NNS. Empty: | is ordinary text.
source: []
target: []
steps: null # such as [lemma:lemma, tag:tag]; null translates the lemma, and then the other factors that both sides have
lms: null # the target factors that get an LM; null is all that the text carries
classes: 100 # for the factor `class`, which is induced where the text does not carry it
longest: 3 # words in a phrase that the steps translate
options: 8 # kept for a phrase after each step, and for each word that is generated

# The weights before tuning.
step_weight: 0.05 # of each score of the steps after the first, which has the table's weights
generation_weight: 0.1 # of both generation scores
generated_weight: -0.5 # of a phrase that was generated, not found in the table
