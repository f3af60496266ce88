"""`study.db`, the SQLite file from which every table and report of a study is derived."""

from tunebench.storage.database import Store, read_identity, read_study

__all__ = ["Store", "read_identity", "read_study"]
