"""Fast, exact random forests."""
