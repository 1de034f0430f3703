# For crawled text, in which many pairs are not translations.
defaults: [default, _self_]
min_ratio: 0.3
mismatches: 0.9
