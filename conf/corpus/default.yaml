# How two plain text files match: lines (line for line), sentences (one a line, not aligned), documents, or keyed (an
# id or a verse starts each line). auto recognises keys and marks; other text is lines to train, documents to prepare.
format: auto
columns: [] # a table's source and target columns, by heading, number or letter; [] finds them
opus_api: https://opus.nlpl.eu/opusapi/
opus_cache: null # the folder of downloads; null is the user's cache folder, or an experiment's own cache
