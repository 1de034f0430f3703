defaults: [combined, _self_] # its tables take these settings too

name: auto # builds several candidates, and keeps the best on dev
candidates: [combined, synthetic, consensus] # other strategies, tried in this order after every path's cascade
minutes: null # the limit on estimated work; null is 15, or three times the estimate for a table of your own legs if that is more
