# Words of every script are cut into learned subwords.
defaults: [default, _self_]
method: sentencepiece
