"""Prints, as JSON, the Python packages that the skill in a folder needs and this Python lacks."""

import ast
import json
import re
import sys
from collections.abc import Iterator
from importlib import metadata, util
from pathlib import Path

# Well-known modules whose package has another name.
PACKAGES = {
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "pptx": "python-pptx",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
NAME = re.compile(r"[A-Za-z0-9][\w.-]*(?=$|[\s\[<>=!~;])")


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def listed(folder: Path) -> dict[str, str]:
    """Each requirement, by its package's name."""
    texts = (file.read_text("utf-8-sig", "replace") for file in folder.rglob("requirements.txt"))
    lines = (line.split("#")[0].strip() for text in texts for line in text.splitlines())
    return {normalised(name[0]): line for line in lines if (name := NAME.match(line))}


def imported(script: Path) -> Iterator[str]:
    try:
        tree = ast.parse(script.read_bytes())
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.split(".")[0]


def main(folder: Path) -> None:
    scripts = [path for path in folder.rglob("*.py") if path.is_file()]
    own = {part for path in scripts for part in path.relative_to(folder).with_suffix("").parts}
    modules = {module for script in scripts for module in imported(script)}
    modules -= own | sys.stdlib_module_names | {"__main__"}
    missing = {normalised(PACKAGES.get(name, name)) for name in modules if not util.find_spec(name)}
    installed = {normalised(package.name or "") for package in metadata.distributions()}
    wanted = listed(folder)
    lacking = sorted(line for name, line in wanted.items() if name not in installed)
    print(json.dumps({"listed": lacking, "guessed": sorted(missing - wanted.keys())}))


main(Path(sys.argv[1]))
