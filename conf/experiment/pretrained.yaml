# @package _global_
# French to German through English, with a pretrained last leg. It needs the `neural` extra.
source: fr
target: de
pivots: [en]
ready:
  en-de: google-t5/t5-small
