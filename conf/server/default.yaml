host: 127.0.0.1 # where to listen; any address but loopback needs an API key
port: 5000 # the port of the page and the API; 0 takes a free one
socket_port: null # the port of the line socket; null opens none
origins: [] # other sites whose pages may call a server that has no key, as in [https://example.org]

characters: 200000 # the most characters in one request, file, or line of the socket
texts: 5000 # the most texts in one request's list
alternatives: 10 # the most that a request may ask for
body_bytes: 10000000 # the most bytes in one request, with any file
queue_characters: 2000000 # the most characters waiting to be translated; past that, HTTP gets 503 and the socket waits
connections: 256 # the most connections on each port

batch_seconds: 0.2 # batches are sized to take about this long, so a small request waits little behind a big one
request_seconds: 30 # the time allowed to send a request, to read its answer, or to take the text out of a file
socket_idle_seconds: 600 # the time without a whole line, before the socket hangs up
download_seconds: 600 # how long a translated file is kept, in memory
shutdown_seconds: 20 # the time for work in flight to finish
