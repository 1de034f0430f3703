"""What the strategies that end in one table share."""
