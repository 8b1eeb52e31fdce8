"""Runs pip or npm inside an install's sandbox.

    MANAGER PLACE SPEC...   install for the site or a program, and print what is there

The result is JSON on stdout. Everything for people goes to stderr.
"""

import importlib.metadata
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Iterator
from pathlib import Path

SITE = Path("/opt/venv")
PACKAGES = Path("/opt/packages")
# The same specs, with their hashes if they have any.
REQUIREMENTS = "/tmp/input"
LIBRARY = "lib/python{}.{}/site-packages".format(*sys.version_info)

Specs = tuple[str, ...]
# Its name, version and commands.
Package = tuple[str, str, list[str]]


def pip_wheel() -> Path:
    """The pip that comes with Python, which runs without being installed."""
    ensurepip = importlib.util.find_spec("ensurepip")
    bundled = Path(ensurepip.origin).parent / "_bundled" if ensurepip and ensurepip.origin else None
    for folder in filter(None, [sysconfig.get_config_var("WHEEL_PKG_DIR"), bundled]):
        if wheels := sorted(Path(folder).glob("pip-*.whl")):
            return wheels[-1]
    sys.exit("pip is missing. The operator can add it with: apt install python3-venv")


def npm() -> str:
    return shutil.which("npm") or sys.exit(
        "npm is missing. The operator can install Node.js under /usr, or name its folder "
        "as `node` in execd.toml."
    )


def run(*argv: str | Path) -> None:
    if subprocess.run(argv, stdout=sys.stderr, check=False).returncode:
        sys.exit(1)


def install_with_pip(top: Path, place: str, _specs: Specs) -> Iterator[Package]:
    venv.create(top, symlinks=True, system_site_packages=place == "site")
    os.environ["PYTHONPATH"] = str(pip_wheel())
    quiet = ["--no-input", "--no-cache-dir", "--no-warn-script-location", "--progress-bar=off"]
    words = ["install", *quiet, f"--requirement={REQUIREMENTS}"]
    run(top / "bin/python", "-m", "pip", *words)
    if place == "site":
        run(top / "bin/python", Path(__file__).with_name("compatible.py"), *words)
    for package in importlib.metadata.distributions(path=[str(top / LIBRARY)]):
        files = (Path(os.path.normpath(file.locate())) for file in package.files or [])
        commands = [file.name for file in files if file.parent == top / "bin"]
        yield package.metadata["Name"], package.version, commands


def install_with_npm(top: Path, _place: str, specs: Specs) -> Iterator[Package]:
    # node-gyp would download the headers that come with Node.js.
    node = Path(shutil.which("node") or "").resolve().parent.parent
    headers = [f"--nodedir={node}"] if (node / "include/node").is_dir() else []
    run(
        npm(),
        "install",
        f"--prefix={top}",
        "--save-exact",
        "--loglevel=http",
        *headers,
        "--",
        *specs,
    )
    for name in json.loads((top / "package.json").read_bytes()).get("dependencies", {}):
        package = json.loads((top / "node_modules" / name / "package.json").read_bytes())
        programs = package.get("bin") or {}
        commands = [name] if isinstance(programs, str) else programs
        yield name, package["version"], [Path(command).name for command in commands]


def install(manager: str, place: str, specs: Specs) -> list[dict[str, object]]:
    top = SITE if place == "site" else PACKAGES
    # /tmp is memory, and too small for large downloads.
    downloads = top / ".downloads"
    downloads.mkdir()
    os.environ.update(TMPDIR=str(downloads), npm_config_cache=str(downloads / "npm"))
    installer = install_with_pip if manager == "pip" else install_with_npm
    found = sorted(installer(top, place, specs), key=lambda package: package[0].lower())
    shutil.rmtree(downloads)
    return [dict(zip(("name", "version", "commands"), package, strict=True)) for package in found]


if __name__ == "__main__":
    json.dump(install(sys.argv[1], sys.argv[2], tuple(sys.argv[3:])), sys.stdout)
