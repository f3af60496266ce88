"""Installs a commit in an asv environment: `python install.py WHEEL REQUIREMENTS`, in the environment's directory.

Libraries take the versions that the commit pins, except those that asv's matrix names. Without constraints, pip
would silently replace those, and the results would be labelled with a version that never ran.
"""

import json
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path


def build_constraints(pins: str, matrix: Mapping[str, str]) -> list[str]:
    """Return the lines of `pins`, overridden by the versions in `matrix`."""
    overrides = {_parse_package_name(name.removeprefix("pip+")): version for name, version in matrix.items() if version}
    remaining_pins = [line for line in pins.splitlines() if _parse_package_name(line) not in overrides]
    return remaining_pins + [f"{name}=={version}" for name, version in overrides.items()]


def _parse_package_name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def main(wheel_path: str, requirements_path: str) -> None:
    """Install the wheel, or fail if it does not allow the matrix's versions."""
    matrix = json.loads(Path("asv-env-info.json").read_text())["requirements"]
    Path("constraints.txt").write_text("\n".join(build_constraints(Path(requirements_path).read_text(), matrix)))
    subprocess.run([sys.executable, "-m", "pip", "install", "--constraint", "constraints.txt", wheel_path], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
