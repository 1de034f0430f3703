# @package _global_
# Cebuano news from a Bible, a dictionary's examples, a few everyday sentences and a term list.
defaults:
  - override /data: resources

source: ceb
target: en
data:
  parallel: [bible.train, wolff, tatoeba]
  terms: [wiktionary]
  dev: news.dev
  test: news.test
  other_dev: bible.dev
