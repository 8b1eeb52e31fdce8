"""The host's programs and libraries, and what to say when one fails or is missing."""

import importlib
import os
import subprocess
from pathlib import Path
from types import ModuleType

HERE = Path(__file__).parent
PROGRAM_PACKAGES = {
    "pandoc": "pandoc",
    "pdftoppm": "poppler-utils",
    "weasyprint": "weasyprint",
    "heif-convert": "libheif-examples",
}
LIBRARY_PACKAGES = {"PIL": "python3-pil"}
READER = "/opt/bulkhead-tools"
# The exit statuses that the panel tells apart, for the reader and for this program.
BAD_FILE, MISSING_PROGRAM = 3, 4
# For each part of LibreOffice, the kinds of file that it opens.
OFFICE_PARTS = {
    "writer": ("doc", "docx", "odt", "rtf"),
    "calc": ("xls", "xlsb", "xlsx", "ods"),
    "impress": ("ppt", "pptx", "odp"),
}
OFFICE_FOLDER = Path("/usr/lib/libreoffice")
OFFICE_SETTINGS = Path(".config/libreoffice/4/user/registrymodifications.xcu")
ALWAYS_RECALCULATE = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Calc/Formula/Load">
<prop oor:name="OOXMLRecalcMode"><value>0</value></prop></item></oor:items>"""
# Old Office files are kept in this container, and so are new ones that have a password.
OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
MAX_CAUSE_CHARS = 300
LOCKED = "It is protected by a password. Save a copy without one."


class Problem(Exception):
    """Names the cause and the way forward."""

    def __init__(self, message: str, status: int = BAD_FILE) -> None:
        super().__init__(message)
        self.status = status

    @classmethod
    def damaged(cls, cause: str) -> "Problem":
        cause = " ".join(cause.split())[-MAX_CAUSE_CHARS:]
        if "password" in cause.lower() or "encrypted" in cause.lower():
            return cls(LOCKED)
        return cls(f"It is damaged, or not what its name says ({cause}). Save it again.")


class Missing(Problem):
    def __init__(self, tool: str, package: str) -> None:
        super().__init__(
            f"This needs {tool}, which is not installed on the server. "
            f"The operator can add it with: apt install {package}",
            MISSING_PROGRAM,
        )


def copy_in(path: Path, kind: str) -> Path:
    """Gives the file a name of ours, so that no program can take its own for an option or URL."""
    with path.open("rb") as file:
        start = file.read(4)
    if start == OLD_CONTAINER and kind in ("docx", "xlsx", "pptx"):
        raise Problem(
            f"It has a password, or is in an older format than {kind}. "
            f"Save it as {kind} without a password."
        )
    if start.startswith(b"PK") and kind in ("doc", "xls", "ppt"):
        kind += "x"
    link = Path(f"input.{kind}").absolute()
    link.symlink_to(path)
    return link


def kind_of(path: Path) -> str:
    return path.suffix[1:]


def library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        top = name.split(".")[0]
        raise Missing(f"the Python library {top}", LIBRARY_PACKAGES[top]) from None


def run(program: str, *arguments: str | Path) -> subprocess.CompletedProcess[bytes]:
    path = f"/usr/bin/{program}"
    if not os.access(path, os.X_OK):
        raise Missing(program, PROGRAM_PACKAGES.get(program, program))
    # Nothing that a site or a chat has installed may reach a program written in Python.
    environment = {"PATH": "/usr/bin:/bin", "HOME": os.getcwd(), "LANG": "C.UTF-8"}
    done = subprocess.run([path, *arguments], capture_output=True, env=environment, check=False)
    if done.returncode != 0:
        raise Problem.damaged(done.stderr.decode(errors="replace") or f"{program} failed")
    return done


def read(source: Path, job: str) -> tuple[str, list[str]]:
    """What Bulkhead's reader makes of the file, and its notes on what that lacks."""
    command = [READER, "read", str(source), "--kind", kind_of(source), job]
    done = subprocess.run(command, capture_output=True, check=False)
    said = done.stderr.decode(errors="replace").strip()
    if done.returncode != 0:
        raise Problem(said, done.returncode)
    return done.stdout.decode(), said.splitlines()


def office_part(kind: str) -> str | None:
    return next((part for part, kinds in OFFICE_PARTS.items() if kind in kinds), None)


def has_office_for(kind: str) -> bool:
    return (OFFICE_FOLDER / f"share/registry/{office_part(kind)}.xcd").exists()


def office(source: Path, kind: str, *, recalculate: bool = False) -> Path:
    """Converts with LibreOffice, which runs no macros when headless."""
    if not has_office_for(kind_of(source)):
        part = office_part(kind_of(source)) or "writer"
        raise Missing(f"LibreOffice {part.title()}", f"libreoffice-{part}")
    if recalculate:
        OFFICE_SETTINGS.parent.mkdir(parents=True, exist_ok=True)
        OFFICE_SETTINGS.write_text(ALWAYS_RECALCULATE)
    # LibreOffice follows a link, and would name its result after the file behind it.
    copy = Path(f"office.{kind_of(source)}").absolute()
    copy.write_bytes(source.read_bytes())
    done = run("soffice", "--headless", "--convert-to", kind, "--outdir", "converted", copy)
    result = Path(f"converted/office.{kind}").absolute()
    if not result.exists():
        raise Problem.damaged(done.stderr.decode(errors="replace") or "LibreOffice cannot open it")
    return result
