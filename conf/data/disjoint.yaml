# For a folder whose train.fr, train.en, ... match line for line: no two legs, nor the direct system, share a sentence.
defaults: [folder, _self_]

disjoint: true
direct_use: reference
