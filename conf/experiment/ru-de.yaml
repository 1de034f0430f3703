# @package _global_
# Russian to German through English and Spanish, on disjoint legs of a text that is parallel in all four.
defaults:
  - override /data: disjoint

source: ru
target: de
pivots: [en, es]
data:
  sample: random
