"""Where runs execute: in the calling process, in a process pool, or on Dask."""
