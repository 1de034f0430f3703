# @package _global_
# The AmericasNLP 2021 shared task, from Spanish: each language without and with its dev set as training text.
defaults:
  - override /preset: stems

source: es
lowercase: false # as the task scores

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      target: bzd,gn,hch,nah
      domain: false,true
