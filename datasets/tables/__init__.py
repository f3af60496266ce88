"""The table reader: a CSV, TSV, Parquet or xlsx file becomes a `Dataset`.

Every format is first converted to a `Table` of text cells (`files`, `delimited`), without its titles and summary rows
(`layout`, `summaries`). Each column then gets a type (`columns`), the target is read (`target`), and identifiers and
target leakage are excluded (`features`). A saved model parses new rows in the same way (`frame_parser`).
"""

from tunebench.datasets.tables.load import load_table

__all__ = ["load_table"]
