"""Engines, which fit and score one fold. An engine saves time and never changes a score."""
