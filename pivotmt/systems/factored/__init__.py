"""The pair whose words carry factors."""
