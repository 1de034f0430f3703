name: triangulate # the legs' phrase tables, joined over their pivot phrases

pivots: 20 # pivot phrases followed from each source phrase
margin: 6.0 # drop the routes that are this many nats less probable than a source phrase's best
keep: 30 # targets for each source phrase
keep_per_count: 3 # and no more than this for each time that a phrase of several words was seen
shortest_match: 3 # a pivot sentence of at least so many tokens that both legs have gives a direct pair
class_lms: [200] # replaces model.class_lms if that is empty, since a joined table leaves the LMs more to decide

# Where tuning starts: the mixture's weights by kind of table, and the weight of the phrase count.
triangulated_weight: 0.45
synthetic_weight: 0.55
direct_weight: 0.5
phrase_weight: 0.7
