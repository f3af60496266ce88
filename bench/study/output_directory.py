"""The default output directory of a study, given the studies that are already stored."""

import glob
import itertools
from collections.abc import Mapping
from pathlib import Path

from tunebench.storage import read_identity
from tunebench.study.definition import VERSION_PREFIX, Study

VERSION_DEPENDENT_PREFIXES = (VERSION_PREFIX, "estimator ", "strategy ")
"""An estimator's checksum covers its default parameters, and a strategy's its module, so an upgrade changes both."""


def choose_output_directory(study: Study) -> tuple[Path, str]:
    """Return the directory for a study without `out`, and a notice if it is new because library versions changed."""
    base_path = study.default_output_directory
    candidates = itertools.chain(
        [base_path], (base_path.with_name(f"{base_path.name}-{suffix}") for suffix in itertools.count(2))
    )
    directory = next(path for path in candidates if not _list_version_changes(read_identity(path), study.identity))
    if directory.exists():
        return directory, ""
    siblings = base_path.parent.glob(f"{glob.escape(base_path.name.rpartition('-')[0])}-*/")
    for sibling in sorted(siblings, key=lambda path: path.stat().st_mtime, reverse=True):
        stored_identity = read_identity(sibling)
        changes = _list_version_changes(stored_identity, study.identity)
        if changes and _has_same_settings(stored_identity, study.identity):
            return directory, (
                f"Library versions changed since {sibling} was run ({', '.join(changes)}). "
                f"Its trials are not reused, and this study starts in {directory}."
            )
    return directory, ""


def _list_version_changes(stored_identity: Mapping[str, str], current_identity: Mapping[str, str]) -> list[str]:
    return [
        f"{name.removeprefix(VERSION_PREFIX)} {stored_identity[name]} to {version}"
        for name, version in current_identity.items()
        if name.startswith(VERSION_PREFIX) and stored_identity.get(name, version) != version
    ]


def _has_same_settings(stored_identity: Mapping[str, str], current_identity: Mapping[str, str]) -> bool:
    names = stored_identity.keys() & current_identity.keys()
    return all(
        stored_identity[name] == current_identity[name]
        for name in names
        if not name.startswith(VERSION_DEPENDENT_PREFIXES)
    )
