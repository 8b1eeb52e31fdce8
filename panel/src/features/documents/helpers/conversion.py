"""From one kind of document to another. The panel has already checked that there is a way."""

import base64
import mimetypes
import re
import shutil
import zipfile
from pathlib import Path

import reading
import sheets
from programs import HERE, Problem, copy_in, has_office_for, kind_of, office, office_part, run

# pandoc's Markdown, bent towards the way that people and models write it.
MARKDOWN = (
    "markdown+lists_without_preceding_blankline+autolink_bare_uris+tex_math_single_backslash"
    "-blank_before_header-blank_before_blockquote-raw_tex-citations"
)
PANDOC_READERS = {"md": MARKDOWN, "txt": MARKDOWN, "tex": "latex"}
PANDOC_WRITERS = {
    "md": "markdown-simple_tables-multiline_tables-smart-header_attributes",
    "txt": "plain",
    "tex": "latex",
}
# What web browsers, and so the panel, mean by these names.
CODECS = {"GBK": "gb18030", "Shift_JIS": "cp932", "EUC-KR": "cp949", "windows-874": "cp874"}
MAX_NOTES = 10
# Where images go when the result can only link to them.
IMAGES = Path("extracted-images")

notes: list[str] = []


def convert(source: Path, kind: str, encoding: str, target: Path, target_kind: str) -> bytes:
    """Returns what the caller should know, such as an image that was left out."""
    # Images are looked for beside the source, then from the top of the workspace.
    Path("beside").symlink_to(source.parent)
    if encoding:
        text = source.read_text(CODECS.get(encoding, encoding), errors="replace")
        source = Path("decoded").absolute()
        source.write_text(text.removeprefix("\ufeff"))
    result = converted(copy_in(source, kind), target_kind)
    try:
        deliver(result, target)
    except OSError as error:
        raise Problem(
            f"The result cannot be saved there ({error.strerror}). Choose another name."
        ) from None
    return "\n".join(list(dict.fromkeys(notes))[:MAX_NOTES]).encode()


def deliver(result: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if IMAGES.exists():
        folder = re.sub(r"[^\w-]", "_", target.stem) + "_files"
        shutil.copytree(IMAGES, target.with_name(folder), dirs_exist_ok=True)
        result.write_text(result.read_text().replace(f"{IMAGES}/", f"{folder}/"))
    shutil.copyfile(result, target)


def converted(source: Path, kind: str) -> Path:
    source_kind, part = kind_of(source), office_part(kind_of(source))
    if source_kind == kind:
        return source
    if kind == "pdf":
        return to_pdf(source)
    if kind == "csv":
        return first_sheet(source)
    if part == office_part(kind) and (part in ("calc", "impress") or source_kind == "doc"):
        return office(source, kind)
    if source_kind == "doc":
        return converted(office(source, "docx"), kind)
    if source_kind == "pdf":
        return converted(pdf_text(source, kind), kind)
    if part == "impress":
        return converted(written("slides.md", "".join(reading.pieces(source))), kind)
    return to_html(source, "--mathml") if kind == "html" else pandoc(source, kind)


def to_pdf(source: Path) -> Path:
    kind = kind_of(source)
    if kind == "pdf":
        return source
    # LibreOffice keeps the layout. Without it, what pandoc can read is laid out anew.
    if has_office_for(kind) or (office_part(kind) and kind not in ("docx", "odt", "rtf")):
        return office(source, "pdf")
    page, result = source if kind == "html" else to_html(source), Path("result.pdf").absolute()
    done = run("weasyprint", "--encoding=utf-8", "--base-url=beside/", page, result)
    note_lines(done.stderr, "Failed to load")
    return result


def to_html(source: Path, *options: str) -> Path:
    """One file, with its images inside."""

    def embedded(link: re.Match[str]) -> str:
        data = base64.b64encode(Path(link[1]).read_bytes()).decode()
        return f'src="data:{mimetypes.guess_type(link[1])[0]};base64,{data}"'

    options = (*options, "--extract-media=media", f"--template={HERE / 'page.html'}")
    page = pandoc(source, "html", *options).read_text()
    return written("result.html", re.sub(r'src="(media/[\w./-]+)"', embedded, page))


def pandoc(source: Path, kind: str, *options: str) -> Path:
    reader = PANDOC_READERS.get(kind_of(source), kind_of(source))
    result = Path(f"result.{kind}").absolute()
    if kind == "docx":
        options = (*options, f"--reference-doc={word_styles()}")
    if kind in ("md", "rst", "tex") and reader in ("docx", "odt", "rtf", "epub"):
        options = (*options, f"--extract-media={IMAGES}")
    done = run(
        "pandoc",
        f"--from={reader}",
        f"--to={PANDOC_WRITERS.get(kind, kind)}",
        "--standalone",
        "--wrap=none",
        "--resource-path=beside:/workspace",
        f"--output={result}",
        *options,
        source,
    )
    note_lines(done.stderr, "Could not fetch")
    return result


def word_styles() -> Path:
    """pandoc's own styles, but with lines in tables."""
    defaults = Path("defaults.docx")
    defaults.write_bytes(run("pandoc", "--print-default-data-file=reference.docx").stdout)
    table = rb'<w:style [^>]*w:styleId="Table".*?</w:style>'
    ours, result = (HERE / "table_style.xml").read_bytes(), Path("styles.docx")
    with zipfile.ZipFile(defaults) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(table, ours, old.read(name), flags=re.DOTALL))
    return result


def pdf_text(source: Path, kind: str) -> Path:
    if kind == "txt":
        text = "\n\n".join(reading.pdf_pages(source))
    else:
        text = run("pdftotext", "-enc", "UTF-8", source, "-").stdout.decode(errors="replace")
        # The words are not Markdown, so nothing in them may be taken for it.
        text = re.sub(r"[\\`*_#<>\[\]$|~^]", r"\\\g<0>", text).replace("\f", "\n\n")
    if not text.strip():
        raise Problem("It is a scan, with no text in it. Read it with workspace_read instead.")
    notes.append("Only the text of a PDF is kept, not its layout or images.")
    return written("text.txt" if kind == "txt" else "text.md", text)


def first_sheet(source: Path) -> Path:
    first, *others = [sheet for sheet in sheets.load(source) if not sheet.hidden]
    if others:
        notes.append(f"A CSV file holds one sheet, so only {first.name!r} was converted.")
    return written("result.csv", "".join(sheets.csv_lines(first)))


def written(name: str, text: str) -> Path:
    path = Path(name).absolute()
    path.write_text(text)
    return path


def note_lines(stderr: bytes, marker: str) -> None:
    lines = stderr.decode(errors="replace").splitlines()
    notes.extend(line[line.index(marker) :][:200] for line in lines if marker in line)
