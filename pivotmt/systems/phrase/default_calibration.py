"""The weights of confidence for a pair that has none of its own, and from which its own start.

`fitted` gave them, from zeros, on the dev sets of Europarl fr-en and en-de and of Cebuano news, together
with 3,000 further fr-en pairs that the model had not seen.
"""

WORD_WEIGHTS = {
    "linked": -0.732, "term": 0.535, "copy": -1.201, "respelt": -0.244, "sign": -0.006, "cognate": 0.331,
    "name": 2.05, "size": -0.053, "in_source": 0.069, "inverse_phrase": 0.042, "inverse_lexical": 0.021,
    "direct_phrase": 0.02, "direct_lexical": 0.192, "probability": -0.03, "count": -0.061, "read": 0.105,
    "written": -0.297, "jump": 0.023, "word_support": 1.252, "word_support_log": -0.132, "phrase_support": 1.51,
    "phrases_for": 0.549, "phrases_against": -0.169, "source_count": 0.046, "rare": -0.24, "order": 0.035,
    "next_order": 0.021, "context": 0.063, "next_context": 0.001, "frequency": -0.062, "by_chance": 1.906,
    "votes": 1.135, "pair_votes": -0.308, "unanimous": 0.539, "length": 0.133, "shortness": 3.097, "ratio": 0.027,
    "bias": -2.574,
}  # fmt: skip
LINE_WEIGHTS = {
    "length": 0.203, "shortness": 0.264, "ratio": 0.471, "short_and_sure": 3.992, "mean_linked": -0.43,
    "mean_term": 1.847, "mean_copy": -0.604, "mean_respelt": 0.452, "mean_sign": -1.149, "mean_cognate": 0.131,
    "mean_name": 0.016, "mean_size": 0.788, "mean_in_source": -0.335, "mean_inverse_phrase": 0.079,
    "mean_inverse_lexical": 0.019, "mean_direct_phrase": 0.041, "mean_direct_lexical": -0.022,
    "mean_probability": 1.0, "mean_count": -0.057, "mean_read": 0.142, "mean_written": -0.034, "mean_jump": 0.055,
    "mean_word_support": -0.436, "mean_word_support_log": 0.078, "mean_phrase_support": -0.723,
    "mean_phrases_for": 0.178, "mean_phrases_against": -0.009, "mean_source_count": -0.095, "mean_rare": 0.433,
    "mean_order": 0.033, "mean_next_order": 0.107, "mean_context": -0.003, "mean_next_context": -0.013,
    "mean_frequency": 0.088, "mean_by_chance": -1.426, "mean_votes": -0.842, "mean_pair_votes": 0.881,
    "mean_unanimous": -0.379, "mean_confidence": 2.182, "bias": -1.089,
}  # fmt: skip
