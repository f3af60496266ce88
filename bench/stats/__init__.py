"""The statistics of the verdict, as pure functions of arrays."""
