"""A pptx presentation as text: each slide's words, tables and speaker's notes, in show order."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

PRESENTATION = "ppt/presentation.xml"
# Placeholders that repeat on every slide.
FURNITURE = ("sldNum", "dt", "ftr", "hdr")


def as_text(path: Path) -> Iterator[str]:
    with ZipFile(path) as package:
        targets = {key: target for key, _, target in relations(package, PRESENTATION)}
        listed = parse(package, PRESENTATION).iterfind("{*}sldIdLst/{*}sldId")
        for number, entry in enumerate(listed, 1):
            key = next(value for name, value in entry.items() if name.endswith("}id"))
            slide = parse(package, targets[key])
            yield f"## Slide {number}{' (hidden)' if slide.get('show') == '0' else ''}\n\n"
            yield from blocks(slide)
            for _, kind, target in relations(package, targets[key]):
                if kind == "diagramData":
                    yield from blocks(parse(package, target))
                elif kind == "chart":
                    yield from chart(parse(package, target))
                elif kind == "notesSlide" and (notes := "".join(blocks(parse(package, target)))):
                    yield f"Notes: {notes}"


def parse(package: ZipFile, part: str) -> Element:
    return ElementTree.fromstring(package.read(part))


def relations(package: ZipFile, part: str) -> Iterator[tuple[str, str, str]]:
    """The id, kind and target of each link from `part` to another."""
    folder, name = posixpath.split(part)
    try:
        links = parse(package, f"{folder}/_rels/{name}.rels")
    except KeyError:
        return
    for link in links:
        target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"]))
        yield link.attrib["Id"], posixpath.basename(link.attrib["Type"]), target.lstrip("/")


def tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def blocks(element: Element) -> Iterator[str]:
    match tag(element):
        case "tbl":
            rows = [
                [words(cell).replace("|", "\\|") for cell in row.iterfind("{*}tc")]
                for row in element.iterfind("{*}tr")
            ]
            rows[1:1] = [["---"] * len(row) for row in rows[:1]]
            yield "".join(f"| {' | '.join(row)} |\n" for row in rows) + "\n"
        case "p":
            if text := words(element):
                yield f"{text}\n\n"
        # A fallback repeats the content before it for older programs.
        case name if name != "Fallback" and not is_furniture(element):
            for child in element:
                yield from blocks(child)


def is_furniture(element: Element) -> bool:
    placeholder = element.find("{*}nvSpPr/{*}nvPr/{*}ph")
    return placeholder is not None and placeholder.get("type") in FURNITURE


def words(element: Element) -> str:
    parts = (part for part in element.iter() if tag(part) in ("t", "br", "p"))
    return "".join((part.text or "") if tag(part) == "t" else " " for part in parts).strip()


def chart(element: Element) -> Iterator[str]:
    for series in element.iterfind(".//{*}ser"):
        name, labels, values = (points(series, part) for part in ("tx", "cat", "val"))
        pairs = (f"{labels.get(index, index)}: {value}" for index, value in values.items())
        yield f"Chart series {name.get('0', '')}: {'; '.join(pairs)}\n\n"


def points(series: Element, part: str) -> dict[str, str]:
    found = series.iterfind(f"{{*}}{part}//{{*}}pt")
    return {point.attrib["idx"]: point.findtext("{*}v", "") for point in found}
