# Only pairs with an empty side are dropped.
defaults: [default, _self_]
min_confidence: 0.0
max_tokens: null
min_ratio: 0.0
copies_from_words: null
duplicates: false
