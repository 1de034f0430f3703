method: auto # or words, sentencepiece or whitespace; auto is words, with SentencePiece for scripts without spaces
split_hyphens: false # well-known becomes well @-@ known
pieces: 8000 # the most that SentencePiece learns beyond single characters
letters: null # signs that are letters, such as "+"; null learns them from the text
