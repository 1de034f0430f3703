"""Statistical machine translation through pivot languages."""
