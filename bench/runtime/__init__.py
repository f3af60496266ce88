"""The environment of a run: seeds, thread limits, suppressed diagnostics and library versions."""
