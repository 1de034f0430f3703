# For crawled text, in which many pairs are not translations.
defaults: [default, _self_]
min_ratio: 0.3
min_alignment: 0.6
