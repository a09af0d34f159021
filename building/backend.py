"""The build backend: Hatchling, with the kernels compiled into every wheel but an editable one."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

from hatchling import build
from hatchling.build import *  # noqa: F403
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_ROOT = Path(__file__).resolve().parent.parent


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    """Compiling runs the package. Hatchling's own option would install all this for an editable build too."""
    project = tomllib.loads((_ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return [*build.get_requires_for_build_wheel(config_settings), *project["dependencies"]]


class KernelsHook(BuildHookInterface):
    """Adds the compiled kernels, which tie the wheel to this Python's ABI and this platform."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        # An installer may have put the build's own packages on PYTHONPATH.
        paths = filter(None, [str(_ROOT / "src"), os.environ.get("PYTHONPATH")])
        command = [sys.executable, _ROOT / "building/precompile.py"]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)}, check=True)
        build_data["force_include"][str(_ROOT / "src/bocage/engine/compiled")] = "bocage/engine/compiled"
        build_data.update(pure_python=False, infer_tag=True)
