"""Task types, with their splits, scoring and built-in models."""
