name: folder
root: ??? # holds train.fr-en.fr, dev.fr, test.fr, mono.de and the like
