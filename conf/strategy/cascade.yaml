name: cascade # each leg translates the output of the one before it
