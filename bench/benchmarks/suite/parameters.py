"""The strategies and datasets that the suite covers, from the registry."""

import json
import os
import sys
from pathlib import Path

from tunebench.datasets import builtin
from tunebench.strategies import registry


def _get_discovered_names(names: list[list[str]]) -> list[list[str]]:
    # asv discovers the benchmarks at one commit, and selects parameters by index at all others. A commit with one
    # strategy fewer would store its results under the wrong names, so all use the lists saved at discovery.
    if "ASV_CONF_DIR" not in os.environ:
        return names
    path = Path(os.environ["ASV_CONF_DIR"], ".asv", "names.json")
    if "discover" in sys.argv:
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(names))
    return list(json.loads(path.read_text()))


DATASETS, DEFAULT_STRATEGIES, OTHER_STRATEGIES = _get_discovered_names(
    [
        list(builtin.DEFAULTS),
        list(registry.DEFAULTS),
        [name for name in registry.list_names() if name not in registry.DEFAULTS],
    ]
)
