defaults: [synthetic, _self_]

name: combined # triangulated, synthetic and real pairs in one table
