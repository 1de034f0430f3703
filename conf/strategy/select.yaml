name: select # each sentence keeps the result of the path whose last decoder score is highest
