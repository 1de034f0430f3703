"""The models of case and spacing behind text/restorer.py."""
