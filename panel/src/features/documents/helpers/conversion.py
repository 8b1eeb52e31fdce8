"""From one kind of document to another. The panel has already checked that there is a way."""

import base64
import html
import mimetypes
import re
import shutil
import zipfile
from pathlib import Path

from programs import HERE, Problem, copy_in, has_office_for, kind_of, office, office_part, read, run

# pandoc's Markdown, bent towards the way that people and models write it.
MARKDOWN = (
    "markdown+lists_without_preceding_blankline+autolink_bare_uris+tex_math_single_backslash"
    "-blank_before_header-blank_before_blockquote-raw_tex-citations"
)
PANDOC_READERS = {"md": MARKDOWN, "tex": "latex", "read": "html"}
PANDOC_WRITERS = {
    "md": "markdown-simple_tables-multiline_tables-smart-header_attributes",
    "txt": "plain",
    "tex": "latex",
}
# What web browsers, and so the panel, mean by these names.
CODECS = {"GBK": "gb18030", "Shift_JIS": "cp932", "EUC-KR": "cp949", "windows-874": "cp874"}
UNCALCULATED = "no saved result"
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
    if part == "calc":
        return workbook(source, kind)
    if source_kind == kind:
        return source
    if kind == "pdf":
        return to_pdf(source)
    # LibreOffice keeps the layout. Without it, the text is laid out anew.
    if part and part == office_part(kind) and has_office_for(source_kind):
        return office(source, kind)
    source = as_markup(source)
    return to_html(source, "--mathml") if kind == "html" else pandoc(source, kind)


def to_pdf(source: Path) -> Path:
    kind = kind_of(source)
    if kind == "pdf":
        return source
    if has_office_for(kind) or (office_part(kind) and kind not in ("docx", "odt", "rtf")):
        return office(source, "pdf")
    page = source if kind == "html" else to_html(as_markup(source))
    result = Path("result.pdf").absolute()
    done = run("weasyprint", "--encoding=utf-8", "--base-url=beside/", page, result)
    note_lines(done.stderr, "Failed to load")
    return result


def as_markup(source: Path) -> Path:
    """pandoc's own readers for office files drop text boxes and renumber clauses."""
    if kind_of(source) in (*PANDOC_READERS, "html", "rst", "epub", "ipynb"):
        return source
    if kind_of(source) == "txt":
        return written("document.read", as_typed(source.read_text()))
    page, lacks = read(source, "html")
    notes.extend(lacks)
    return written("document.read", page)


def as_typed(text: str) -> str:
    """Plain text as HTML that keeps its lines, its indents and every character."""
    text = re.sub(r"(?m)^ | (?= )", "\u00a0", html.escape(text.expandtabs(4)))
    paragraphs = re.split(r"\n\s*\n", text.strip("\n"))
    return "".join("<p>" + lines.replace("\n", "<br>") + "</p>" for lines in paragraphs)


def workbook(source: Path, kind: str) -> Path:
    if kind_of(source) != "xlsx" and (kind != "csv" or has_office_for("xlsx")):
        result = office(source, "xlsx" if kind == "csv" else kind)
        return workbook(result, kind) if kind == "csv" else result
    if kind != "csv":
        return office(source, kind, recalculate=awaits_calculation(source))
    text, lacks = read(source, "csv")
    if any(UNCALCULATED in note for note in lacks) and has_office_for("xlsx"):
        text, lacks = read(office(source, "xlsx", recalculate=True), "csv")
    notes.extend(lacks)
    return written("result.csv", text)


def awaits_calculation(source: Path) -> bool:
    """Some programs save 0 as the result of each formula, which LibreOffice would believe."""
    with zipfile.ZipFile(source) as package:
        books = (name for name in package.namelist() if name.endswith("workbook.xml"))
        return any(b"fullCalcOnLoad" in package.read(name) for name in books)


def to_html(source: Path, *options: str) -> Path:
    """One file, with its images inside."""

    def embedded(link: re.Match[str]) -> str:
        data = base64.b64encode(Path(link[1]).read_bytes()).decode()
        return f'src="data:{mimetypes.guess_type(link[1])[0]};base64,{data}"'

    options = (*options, "--extract-media=to-be-embedded", f"--template={HERE / 'page.html'}")
    page = pandoc(source, "html", *options).read_text()
    return written("result.html", re.sub(r'src="(to-be-embedded/[\w./-]+)"', embedded, page))


def pandoc(source: Path, kind: str, *options: str) -> Path:
    reader = PANDOC_READERS.get(kind_of(source), kind_of(source))
    result = Path(f"result.{kind}").absolute()
    if kind == "docx":
        options = (*options, f"--reference-doc={word_styles()}")
    if kind in ("md", "rst", "tex") and kind_of(source) in ("read", "epub", "ipynb"):
        options = (*options, f"--extract-media={IMAGES}")
    done = run(
        "pandoc",
        f"--from={reader}",
        f"--to={PANDOC_WRITERS.get(kind, kind)}",
        "--standalone",
        "--wrap=none",
        f"--resource-path={'.' if kind_of(source) == 'read' else 'beside:/workspace'}",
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


def written(name: str, text: str) -> Path:
    path = Path(name).absolute()
    path.write_text(text)
    return path


def note_lines(stderr: bytes, marker: str) -> None:
    lines = stderr.decode(errors="replace").splitlines()
    notes.extend(line[line.index(marker) :][:200] for line in lines if marker in line)
