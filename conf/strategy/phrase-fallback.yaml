defaults: [triangulate, _self_]

name: phrase-fallback # the first path's triangulated options, and the next path's where those are missing or weak
threshold: 0.2 # a phrase whose best target is less probable falls back
