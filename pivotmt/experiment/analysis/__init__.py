"""What becomes of the test set's words on their way through a system."""
