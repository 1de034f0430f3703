defaults: [triangulate, _self_]

name: synthetic # a table trained on the legs' corpora, with their pivot sides translated
beam: default # the search that translates the corpora: fast, default or best
teacher_lines: null # the most lines of each corpus that a leg without a table translates; null is all
