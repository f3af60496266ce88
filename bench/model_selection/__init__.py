"""A single search that ends with a fitted model: `SearchCV`, `tune` and `predict`."""
