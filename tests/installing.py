"""Installs a package for one test: its real wheel, in a folder of its own, with no network."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path


def install(project, site, environment=os.environ):
    """Processes started with this environment will find the package."""
    with tempfile.TemporaryDirectory() as built:
        command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", built]
        subprocess.run(command, cwd=project, check=True, capture_output=True)
        (wheel,) = Path(built).glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
    paths = [str(Path(site).resolve()), environment.get("PYTHONPATH")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
