"""The host's programs and libraries, and what to say when one fails or is missing."""

import importlib
import os
import subprocess
from pathlib import Path
from types import ModuleType

HERE = Path(__file__).parent
PROGRAM_PACKAGES = {
    "pandoc": "pandoc",
    "pdftotext": "poppler-utils",
    "pdftoppm": "poppler-utils",
    "weasyprint": "weasyprint",
    "heif-convert": "libheif-examples",
}
LIBRARY_PACKAGES = {"openpyxl": "python3-openpyxl", "xlrd": "python3-xlrd", "PIL": "python3-pil"}
# For each part of LibreOffice, the kinds of file that it opens.
OFFICE_PARTS = {
    "writer": ("doc", "docx", "odt", "rtf"),
    "calc": ("xls", "xlsx", "ods"),
    "impress": ("ppt", "pptx", "odp"),
}
OFFICE_FOLDER = Path("/usr/lib/libreoffice")
# Old Office files are kept in this container, and so are new ones that have a password.
OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
MAX_CAUSE_CHARS = 300
LOCKED = "It is protected by a password. Save a copy without one."


class Problem(Exception):
    """Names the cause and the way forward."""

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
            f"The operator can add it with: apt install {package}"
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


def office_part(kind: str) -> str | None:
    return next((part for part, kinds in OFFICE_PARTS.items() if kind in kinds), None)


def has_office_for(kind: str) -> bool:
    return (OFFICE_FOLDER / f"share/registry/{office_part(kind)}.xcd").exists()


def office(source: Path, kind: str) -> Path:
    """Converts with LibreOffice, which runs no macros when headless."""
    if not has_office_for(kind_of(source)):
        part = office_part(kind_of(source)) or "writer"
        raise Missing(f"LibreOffice {part.title()}", f"libreoffice-{part}")
    # LibreOffice follows a link, and would name its result after the file behind it.
    copy = Path(f"office.{kind_of(source)}").absolute()
    copy.write_bytes(source.read_bytes())
    done = run("soffice", "--headless", "--convert-to", kind, "--outdir", "converted", copy)
    result = Path(f"converted/office.{kind}").absolute()
    if not result.exists():
        raise Problem.damaged(done.stderr.decode(errors="replace") or "LibreOffice cannot open it")
    return result
