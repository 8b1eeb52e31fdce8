"""Runs pip or npm inside an install's sandbox.

    MANAGER hosts           print the hosts that the manager's own configuration uses
    MANAGER PLACE SPEC...   install for the site, a chat or a program, and print what is there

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
from urllib.parse import urlsplit

SITE = Path("/opt/venv")
PACKAGES = Path("/opt/packages")
PREVIOUS = Path("/opt/previous")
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


def pip_addresses() -> list[str]:
    sys.path.insert(0, str(pip_wheel()))
    from pip._internal.commands import create_command
    from pip._internal.models.index import PyPI

    options, _ = create_command("install").parse_args([])
    addresses = [options.index_url, *options.extra_index_urls, *options.find_links]
    if any(urlsplit(address).netloc == PyPI.netloc for address in addresses):
        addresses.append(f"https://{PyPI.file_storage_domain}")
    return addresses


def npm_addresses() -> list[str]:
    settings = json.loads(subprocess.check_output([npm(), "config", "list", "--json"]))
    return [value for key, value in settings.items() if key.split(":")[-1] == "registry"]


def hosts(addresses: list[str]) -> list[str]:
    """Without the user names and tokens that addresses may hold."""
    sites = map(urlsplit, addresses)
    web = (site for site in sites if site.scheme in ("http", "https"))
    return sorted({f"{site.scheme}://{site.netloc.rpartition('@')[2]}" for site in web})


def install_with_pip(top: Path, place: str, _specs: Specs) -> Iterator[Package]:
    venv.create(top, symlinks=True, system_site_packages=place != "program")
    if place == "chat":
        (top / LIBRARY / "site-environment.pth").write_text(f"{SITE / LIBRARY}\n")
    run(
        top / "bin/python",
        pip_wheel() / "pip",
        "install",
        "--no-input",
        "--no-cache-dir",
        "--no-warn-script-location",
        "--disable-pip-version-check",
        "--progress-bar=off",
        "--retries=2",
        "--proxy=",
        f"--requirement={REQUIREMENTS}",
    )
    for package in importlib.metadata.distributions(path=[str(top / LIBRARY)]):
        files = (Path(os.path.normpath(file.locate())) for file in package.files or [])
        commands = [file.name for file in files if file.parent == top / "bin"]
        yield package.metadata["Name"], package.version, commands


def install_with_npm(top: Path, _place: str, specs: Specs) -> Iterator[Package]:
    quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=http"]
    run(
        npm(),
        "install",
        f"--prefix={top}",
        "--save-exact",
        "--fetch-retries=0",
        *quiet,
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
    if place == "chat":
        shutil.copytree(PREVIOUS, top, symlinks=True, dirs_exist_ok=True)
    # /tmp is memory, and too small for large downloads.
    downloads = top / ".downloads"
    downloads.mkdir()
    os.environ.update(TMPDIR=str(downloads), npm_config_cache=str(downloads / "npm"))
    installer = install_with_pip if manager == "pip" else install_with_npm
    found = sorted(installer(top, place, specs), key=lambda package: package[0].lower())
    shutil.rmtree(downloads)
    return [dict(zip(("name", "version", "commands"), package, strict=True)) for package in found]


def main(manager: str, job: str, *specs: str) -> object:
    if job == "hosts":
        return hosts(pip_addresses() if manager == "pip" else npm_addresses())
    return install(manager, job, specs)


json.dump(main(*sys.argv[1:]), sys.stdout)
