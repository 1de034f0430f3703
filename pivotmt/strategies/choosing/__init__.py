"""What the strategy that chooses among the others is made of."""
