order: 5 # the longest n-gram, from 1 to 6
