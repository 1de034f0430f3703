"""The weights of confidence for a pair that has none of its own, and from which its own start.

`fitted` gave them, from zeros, on three dev sets together: Europarl fr-en and en-de, and Cebuano news.
"""

WORD_WEIGHTS = {
    "linked": -0.696, "term": 0.988, "copy": -0.58, "respelt": -0.181, "sign": 0.243, "cognate": 0.327, "name": 1.772,
    "size": -0.061, "in_source": 0.116, "inverse_phrase": 0.046, "inverse_lexical": 0.022, "direct_phrase": 0.049,
    "direct_lexical": 0.211, "probability": -0.205, "count": -0.058, "read": 0.057, "written": -0.243, "jump": 0.04,
    "word_support": 1.083, "word_support_log": -0.101, "phrase_support": 1.367, "phrases_for": 0.637,
    "phrases_against": -0.148, "source_count": 0.055, "rare": -0.233, "order": 0.028, "next_order": 0.046,
    "context": 0.067, "next_context": -0.004, "frequency": -0.061, "by_chance": 1.899, "votes": 0.941,
    "pair_votes": -0.352, "unanimous": 0.531, "length": 0.092, "shortness": 2.284, "ratio": -0.032, "bias": -2.004,
}  # fmt: skip
LINE_WEIGHTS = {
    "length": 0.256, "shortness": 1.839, "ratio": 0.662, "short_and_sure": 3.764, "mean_linked": -0.382,
    "mean_term": 1.433, "mean_copy": -0.649, "mean_respelt": 0.214, "mean_sign": 0.188, "mean_cognate": 0.077,
    "mean_name": 0.075, "mean_size": 0.807, "mean_in_source": -0.059, "mean_inverse_phrase": 0.095,
    "mean_inverse_lexical": -0.041, "mean_direct_phrase": 0.057, "mean_direct_lexical": -0.115,
    "mean_probability": 1.232, "mean_count": -0.099, "mean_read": 0.276, "mean_written": -0.182, "mean_jump": -0.114,
    "mean_word_support": -0.3, "mean_word_support_log": 0.092, "mean_phrase_support": -0.059,
    "mean_phrases_for": 0.047, "mean_phrases_against": -0.018, "mean_source_count": -0.089, "mean_rare": 0.344,
    "mean_order": -0.037, "mean_next_order": 0.078, "mean_context": 0.055, "mean_next_context": -0.029,
    "mean_frequency": 0.064, "mean_by_chance": -0.902, "mean_votes": -0.617, "mean_pair_votes": 0.825,
    "mean_unanimous": -0.173, "mean_confidence": 1.671, "bias": -1.773,
}  # fmt: skip
