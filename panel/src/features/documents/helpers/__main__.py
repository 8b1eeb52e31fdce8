"""Converts and draws documents. Runs only in a sandbox, as `python3 -I /helpers JOB ARGUMENTS`.

The result goes to stdout. On failure stderr holds one sentence for people.
"""

import os
import sys
import tempfile
import warnings
from pathlib import Path

import conversion
import pictures
from programs import BAD_FILE, Problem, copy_in

INPUT = Path("/tmp/input")


def run(job: str, arguments: list[str]) -> bytes:
    match job, arguments:
        case "pages", [kind, *numbers]:
            pdf = conversion.to_pdf(copy_in(INPUT, kind))
            return pictures.pages(pdf, [int(number) for number in numbers])
        case "pdf", [kind]:
            return conversion.to_pdf(copy_in(INPUT, kind)).read_bytes()
        case "picture", [kind]:
            return pictures.scaled_down(copy_in(INPUT, kind))
        case "convert", [source, kind, encoding, target, target_kind]:
            return conversion.convert(Path(source), kind, encoding, Path(target), target_kind)
    raise Problem(f"There is no job {job} with those arguments.")


def main() -> int:
    # Programs look for configuration in their working folder, so it must not be the workspace.
    os.chdir(tempfile.mkdtemp())
    warnings.simplefilter("ignore")
    try:
        sys.stdout.buffer.write(run(sys.argv[1], sys.argv[2:]))
    except Problem as problem:
        print(problem, file=sys.stderr)
        return problem.status
    except Exception as error:  # Parsers raise anything at all for a damaged file.
        print(Problem.damaged(str(error) or type(error).__name__), file=sys.stderr)
        return BAD_FILE
    return 0


sys.exit(main())
