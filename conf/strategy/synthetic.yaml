defaults: [triangulate, _self_]

name: synthetic # a table trained on the legs' corpora, with their pivot sides translated
beam: default # translates the corpora; a name in conf/decoder
