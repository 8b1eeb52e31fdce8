"""Keeps an install from breaking the modules that worked before it.

A virtual environment can hold a newer version of what the system has, such as numpy, and the
system's pandas then fails to load. No metadata says so, so this tries the imports. It prefers
versions that fit, then upgrades what broke, and else takes the install back.

It runs in the environment's own Python: at the end of pip, or as a program after anything else.
"""

import atexit
import fcntl
import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

TOP = Path(sys.prefix)
OWN = TOP / "lib/python{}.{}/site-packages".format(*sys.version_info)
CHECKED = TOP / ".checked"
# Set for the pips that run within a check, or within another pip.
WATCHED = "BULKHEAD_PIP"
MAX_COMPILED_PARTS = 5
IMPORT_SECONDS = 60
TRY_IMPORTS = """
import importlib, sys
sys.path[:] = [folder for folder in sys.path if folder not in ("", sys.argv[1])]
for name in sys.argv[2:]:
    importlib.import_module(name)
"""

# By name.
Versions = dict[str, str]


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def versions_in(folders: Iterable[Path]) -> Versions:
    found = (path.stem.split("-") for folder in folders for path in folder.glob("*-*.*-info"))
    return {normal(name): version for name, version, *_ in reversed(list(found))}


def beneath() -> list[Path]:
    folders = map(Path, dict.fromkeys(sys.path))
    return [folder for folder in folders if folder.name.endswith("-packages") and folder != OWN]


def changed_since(before: Versions) -> Versions:
    return dict(versions_in([OWN]).items() - before.items())


def replaced_since(before: Versions) -> Versions:
    """With the versions that they had."""
    had = versions_in(beneath()) | before
    return {
        name: had[name] for name, new in changed_since(before).items() if had.get(name, new) != new
    }


def modules_of(names: Iterable[str]) -> set[str]:
    files = (file for name in names for file in importlib.metadata.files(name) or [])
    tops = (file.parts[0].partition(".")[0] for file in files if file.suffix in (".py", ".so"))
    return set(filter(str.isidentifier, tops))


def importers(modules: set[str], folder: Path) -> set[str]:
    pattern = rf"^\s*(import|from)\s+({'|'.join(modules)})\b"
    skipped = ["--exclude-dir=tests", "--exclude-dir=_vendor"]
    search = ["grep", "-rlE", "--include=*.py", *skipped, pattern, str(folder)]
    files = subprocess.run(search, capture_output=True, text=True, check=False).stdout.splitlines()
    tops = (Path(file).relative_to(folder).parts[0].removesuffix(".py") for file in files)
    return set(filter(str.isidentifier, tops))


def failure(module: str, folder: Path, without: str = "") -> str:
    """What importing it prints, if that fails. Some packages load their compiled parts later."""
    compiled = {file.parent.name for file in (folder / module).glob("[a-z]*/*.so")}
    parts = [f"{module}.{part}" for part in sorted(compiled)[:MAX_COMPILED_PARTS]]
    argv = [sys.executable, "-c", TRY_IMPORTS, without, module, *parts]
    try:
        ran = subprocess.run(argv, capture_output=True, timeout=IMPORT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return ""
    return (ran.stderr.decode(errors="replace") or "failed") if ran.returncode else ""


def broken_since(before: Versions) -> set[str]:
    importlib.invalidate_caches()
    if not (replaced := modules_of(replaced_since(before))):
        return set()
    seen, broken = modules_of(changed_since(before)), set()
    for folder in [OWN, *beneath()]:
        for module in importers(replaced, folder) - seen:
            if not (why := failure(module, folder)):
                continue
            # What was here before is gone, so here the error must point at the change.
            is_cause = any(name in why for name in replaced)
            if is_cause if folder == OWN else not failure(module, folder, without=str(OWN)):
                broken.add(module)
        seen |= {path.name.removesuffix(".py") for path in folder.glob("*")}
    return broken


def pip(*words: str, holding: Versions | None = None) -> bool:
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("".join(f"{pin}\n" for pin in pins(holding or {})))
        file.flush()
        argv = [
            sys.executable,
            "-m",
            "pip",
            *words,
            *([f"--constraint={file.name}"] * bool(holding)),
        ]
        ran = subprocess.run(
            argv, env=os.environ | {WATCHED: "1"}, capture_output=True, check=False
        )
    return ran.returncode == 0


def pins(versions: Versions) -> list[str]:
    return [f"{name}=={version}" for name, version in sorted(versions.items())]


def take_back(before: Versions) -> None:
    if changed := changed_since(before):
        pip("uninstall", "--yes", *changed)
    if lost := dict(before.items() - versions_in([OWN]).items()):
        pip("install", "--no-deps", *pins(lost))


def newer(modules: set[str]) -> list[str]:
    owners, have = importlib.metadata.packages_distributions(), versions_in([OWN, *beneath()])
    names = {normal(name) for module in modules for name in owners.get(module, [module])}
    return [f"{name}>{have[name]}" for name in sorted(names & have.keys())]


def listed(versions: Versions) -> str:
    return ", ".join(pins(versions)) or "nothing new"


def say(text: str) -> None:
    print(f"\n[{text}]", file=sys.stderr, flush=True)


def mend(before: Versions, again: list[str] | None) -> bool:
    """`again` makes pip repeat the install. Returns False if that was taken back."""
    if not (broken := broken_since(before)):
        return True
    held = replaced_since(before)
    brought = {name: versions_in([OWN])[name] for name in held}
    harm = f"{listed(brought)} broke {', '.join(sorted(broken))}"
    if again:
        take_back(before)
        if pip(*again, holding=held) and not broken_since(before):
            instead = listed(changed_since(before))
            say(f"{harm}. So {listed(held)} stays, and this was installed instead: {instead}.")
            return True
        take_back(before)
    is_upgraded = (not again or pip(*again)) and pip("install", *newer(broken), holding=brought)
    if is_upgraded and not broken_since(before):
        say(f"{harm}, so those were upgraded too. Now there: {listed(changed_since(before))}.")
        return True
    take_back(before)
    advice = "Use other versions, or a virtual environment of its own."
    say(f"{harm}, so this install was taken back. {advice}")
    return False


def adopt_commands() -> None:
    """pip takes the system's pytest for installed, so that must see what is installed here."""
    for package in importlib.metadata.distributions(path=list(map(str, beneath()))):
        for command in package.entry_points.select(group="console_scripts"):
            own, other = TOP / "bin" / command.name, shutil.which(command.name)
            if other and not own.exists() and not command.name.startswith("pip"):
                run = f"import runpy\nrunpy.run_path({other!r}, run_name='__main__')\n"
                own.write_text(f"#!{TOP}/bin/python3\n{run}")
                own.chmod(0o755)


def lead_namespaces() -> None:
    """The system sets some up as Python starts, which would hide their newer parts from here."""
    lists = (file for folder in beneath() for file in folder.glob("*-info/namespace_packages.txt"))
    names = {name for file in lists for name in file.read_text().split() if (OWN / name).is_dir()}
    with (OWN / "namespaces.pth").open("w") as file:
        for name in names:
            folders = [str(it / name) for it in [OWN, *beneath()] if (it / name).is_dir()]
            module = f"sys.modules.setdefault({name!r}, type(sys)({name!r}))"
            print(f"import sys; {module}.__path__ = {folders!r}", file=file)


def remember() -> None:
    CHECKED.write_text(json.dumps(versions_in([OWN])))


def check(before: Versions, again: list[str] | None) -> None:
    is_kept = mend(before, again)
    adopt_commands()
    lead_namespaces()
    remember()
    if not is_kept:
        sys.stdout.flush()
        os._exit(1)


def lock(flags: int) -> None:
    """The same lock as uv's, until this process ends."""
    fcntl.flock(os.open(TOP / ".lock", os.O_CREAT | os.O_RDWR), flags)


def watch_pip() -> None:
    os.environ[WATCHED] = "1"
    lock(fcntl.LOCK_EX)
    # /tmp is memory, and too small for large downloads.
    downloads = TOP / ".cache/tmp"
    downloads.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("TMPDIR", str(downloads))
    atexit.register(check, versions_in([OWN]), sys.orig_argv[sys.orig_argv.index("install") :])


def check_what_others_did() -> None:
    try:
        lock(fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return
    check(json.loads(CHECKED.read_text() or "{}"), None)


def is_outermost_pip() -> bool:
    is_pip = any(re.fullmatch(r"(-m|.*/)?pip[\d.]*", word) for word in sys.orig_argv[1:3])
    return is_pip and WATCHED not in os.environ


if __name__ == "pip" and is_outermost_pip():
    watch_pip()
elif __name__ == "__main__" and sys.argv[1:]:
    check({}, sys.argv[1:])
elif __name__ == "__main__":
    check_what_others_did()
