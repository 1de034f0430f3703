# `format` says how two plain text files match: lines (line for line), sentences (one a line, not aligned), documents,
# or keyed (an id or a verse starts each line).
format: auto # recognises keys and marks; it takes other text for lines in `train`, and for documents in `prepare`
columns: [] # a table's source and target columns, by heading, number or letter; [] finds them
opus_api: https://opus.nlpl.eu/opusapi/ # where opus:NAME is looked up
opus_cache: null # the folder of downloads; null is the user's cache folder, or an experiment's own cache
