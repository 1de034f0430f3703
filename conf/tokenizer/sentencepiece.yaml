# Words of every script are cut into learned pieces.
defaults: [default, _self_]
method: sentencepiece
