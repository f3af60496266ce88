"""The command line. Each command is imported lazily, so that `--help` is fast."""

from tunebench.cli.app import main

__all__ = ["main"]
