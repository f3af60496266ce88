"""One run of a strategy: its budget, its clock, and the replay of stored trials."""
