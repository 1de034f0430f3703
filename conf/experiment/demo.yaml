# @package _global_
defaults:
  - override /data: demo

source: fr
target: de
pivots: [en, es]
out: runs/demo
