"""Any document as text."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

import sheets
import slides
from programs import HERE, kind_of, office, run


def text(path: Path, max_bytes: int) -> bytes:
    """Stops a little past `max_bytes`, so the caller can tell that there was more."""
    result = bytearray()
    for piece in pieces(path):
        result += piece.encode(errors="replace")
        if len(result) > max_bytes:
            break
    return bytes(result[: max_bytes + 1])


def pieces(path: Path) -> Iterable[str]:
    match kind_of(path):
        case "pdf":
            return (f"{page}\f" for page in pdf_pages(path))
        case "xlsx" | "xls" | "ods":
            return sheets.as_text(path)
        case "pptx":
            return slides.as_text(path)
        case "ppt" | "odp":
            return pieces(office(path, "pptx"))
        case "doc":
            return pieces(office(path, "docx"))
        case kind:
            options = ["--to=gfm", f"--lua-filter={HERE / 'readable.lua'}", "--wrap=none"]
            return [run("pandoc", f"--from={kind}", *options, path).stdout.decode()]


def pdf_pages(path: Path) -> list[str]:
    printed = run("pdftotext", "-layout", "-enc", "UTF-8", path, "-").stdout
    pages = printed.decode(errors="replace").split("\f")[:-1]
    return [textwrap.dedent(page).strip("\n") for page in pages]
