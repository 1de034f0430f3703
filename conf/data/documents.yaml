# Each train.fr-en* in the folder may be documents, a translation memory or a table. It is aligned, and put through `filters`.
defaults: [folder, _self_]

name: documents
opus: {} # corpora to download for each pair, as in +data.opus={fr-en:[Tatoeba]}
