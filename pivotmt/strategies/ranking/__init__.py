"""What the strategies that rank candidates share."""
