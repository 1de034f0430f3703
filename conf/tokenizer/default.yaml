# auto: words, cut further by SentencePiece where the text is in a script without spaces. Or words, sentencepiece, whitespace.
method: auto
split_hyphens: false # well-known becomes well @-@ known
pieces: 8000 # the most that SentencePiece learns beyond single characters
letters: null # signs that are letters, such as "+"; null learns them from the text
