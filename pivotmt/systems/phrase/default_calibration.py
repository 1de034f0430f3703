"""The weights of confidence for a pair that has none of its own, and from which its own start.

`fitted` gave them, from zeros, on the dev sets of Europarl fr-en and en-de and of Cebuano news, together
with 3,000 further fr-en pairs that the model had not seen.
"""

WORD_WEIGHTS = {
    "linked": -0.74, "term": 0.485, "copy": -1.852, "loan": 2.52, "respelt": -0.429, "sign": 0.011, "cognate": 0.347,
    "name": 2.663, "size": -0.057, "in_source": 0.049, "inverse_phrase": 0.04, "inverse_lexical": 0.014,
    "direct_phrase": 0.022, "direct_lexical": 0.199, "probability": -0.056, "count": -0.058, "read": 0.092,
    "written": -0.274, "jump": 0.022, "word_support": 1.245, "word_support_log": -0.131, "phrase_support": 1.533,
    "phrases_for": 0.546, "phrases_against": -0.163, "source_count": 0.053, "rare": -0.237, "order": 0.038,
    "next_order": 0.021, "context": 0.059, "next_context": 0.001, "frequency": -0.077, "by_chance": 1.964,
    "votes": 1.137, "pair_votes": -0.322, "unanimous": 0.547, "length": 0.129, "shortness": 3.144, "ratio": 0.047,
    "bias": -2.754,
}  # fmt: skip
LINE_WEIGHTS = {
    "length": 0.2, "shortness": 0.148, "ratio": 0.47, "short_and_sure": 4.007, "mean_linked": -0.421,
    "mean_term": 1.825, "mean_copy": -0.486, "mean_loan": 0.197, "mean_respelt": 0.355, "mean_sign": -1.167,
    "mean_cognate": 0.117, "mean_name": -0.165, "mean_size": 0.778, "mean_in_source": -0.341,
    "mean_inverse_phrase": 0.074, "mean_inverse_lexical": 0.013, "mean_direct_phrase": 0.042,
    "mean_direct_lexical": -0.03, "mean_probability": 1.002, "mean_count": -0.051, "mean_read": 0.132,
    "mean_written": -0.006, "mean_jump": 0.054, "mean_word_support": -0.493, "mean_word_support_log": 0.086,
    "mean_phrase_support": -0.833, "mean_phrases_for": 0.163, "mean_phrases_against": -0.005,
    "mean_source_count": -0.09, "mean_rare": 0.425, "mean_order": 0.032, "mean_next_order": 0.103,
    "mean_context": -0.007, "mean_next_context": -0.011, "mean_frequency": 0.077, "mean_by_chance": -1.508,
    "mean_votes": -0.846, "mean_pair_votes": 0.847, "mean_unanimous": -0.393, "mean_confidence": 2.456,
    "bias": -1.245,
}  # fmt: skip
