# For text that is tokenised already: split at white space and change nothing else.
defaults: [default, _self_]
method: whitespace
