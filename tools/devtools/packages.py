"""The three sources of software: the distribution, PyPI and conda-forge."""

import functools
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from devtools.process import DevError, output_of, run

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
RATTLER = "py-rattler==0.30.0"


def run_as_root(*command: str) -> None:
    if os.geteuid() == 0:
        run(*command)
    elif shutil.which("sudo"):
        run("sudo", *command)
    else:
        raise DevError(f"this needs root, and there is no sudo: {' '.join(command)}")


@functools.cache
def update_apt() -> None:
    if not shutil.which("apt-get"):
        raise DevError("only Debian and Ubuntu are set up for you; see docs/development.md")
    run_as_root("apt-get", "update", "-qq")


def apt_offers(package: str) -> bool:
    update_apt()
    policy = output_of("apt-cache", "policy", package)
    return policy.startswith(f"{package}:") and "Candidate: (none)" not in policy


def apt_install(packages: Sequence[str]) -> None:
    missing = [
        package
        for package in packages
        if output_of("dpkg-query", "-W", "-f=${db:Status-Status}", package) != "installed"
    ]
    if missing:
        print("Installing", *missing)
        update_apt()
        install = ("apt-get", "install", "-y", "-qq", "--no-install-recommends")
        run_as_root("env", "DEBIAN_FRONTEND=noninteractive", *install, *missing)


def create_venv(folder: Path) -> None:
    if (folder / "bin" / "pip").exists():
        return
    # Debian and Ubuntu ship this part of the standard library separately.
    if not output_of(sys.executable, "-m", "ensurepip", "--version"):
        apt_install(["python3-venv"])
    run(sys.executable, "-m", "venv", folder)


def pip_install(venv: Path, *arguments: str | Path) -> None:
    create_venv(venv)
    run(venv / "bin" / "pip", "install", "--quiet", "--disable-pip-version-check", *arguments)


def python_tools(deps: Path) -> Path:
    """Returns the folder that holds python, lit, ruff and mypy at their pinned versions."""
    venv = deps / "venv"
    installed = venv / REQUIREMENTS.name
    if not installed.exists() or installed.read_text() != REQUIREMENTS.read_text():
        print(f"Installing the Python tools into {venv}")
        pip_install(venv, "--requirement", REQUIREMENTS)
        shutil.copyfile(REQUIREMENTS, installed)
    return venv / "bin"


def micromamba(deps: Path) -> Path:
    if found := shutil.which("micromamba"):
        return Path(found)
    prefix = deps / "micromamba"
    program = prefix / "bin" / "micromamba"
    if not program.exists():
        # Few distributions package micromamba, but PyPI has a conda client that can fetch it.
        venv = deps / "venv"
        pip_install(venv, RATTLER)
        run(venv / "bin" / "python", Path(__file__).with_name("fetch_micromamba.py"), prefix)
    return program


def conda_install(deps: Path, name: str, packages: Sequence[str]) -> None:
    """Creates the prefix `deps/name`."""
    print(f"Installing {' '.join(packages)} from conda-forge into {deps / name}")
    channel = ("--override-channels", "--channel", "conda-forge")
    run(micromamba(deps), "create", "--yes", "--quiet", "-p", deps / name, *channel, *packages)
