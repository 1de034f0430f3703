# @package _global_
# One pair from several resources in data.root. Each is named by its files' stem: `bible` is bible.ceb and bible.en.
defaults:
  - /ablation: default
  - _self_

data:
  name: resources
  root: ??? # the folder of the files
  parallel: [] # translated sentences
  terms: [] # term lists, which the gloss is made from too
  monolingual: [] # text in the target language; mono.<target> is taken unasked
  dev: dev # the dev set, from the domain that matters
  test: test # the test set
  other_dev: null # a dev set from another domain, to compare with
  sample: random # how the ablation draws lines from a dev set

mono: [] # files of text in the target language from outside data.root
