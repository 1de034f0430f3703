"""The readers of files that hold or pair up two languages. Each imports its library only when it is called."""
