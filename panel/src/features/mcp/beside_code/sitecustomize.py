"""Many servers keep their data beside their code, which is read-only and shared by everyone.

This sends a path inside the package, where the package has no such file, to the person's own
/data. Python finds modules without these functions, so nothing written there is run as code.
"""

import builtins
import io
import os
import sqlite3
from collections.abc import Callable, Iterator
from typing import Any

PACKAGE = "/opt/packages/"
KEPT = "/data/.package/"
access = os.access


def normal(given: Any) -> str:
    named = os.fspath(given) if isinstance(given, os.PathLike) else given
    return os.path.normpath(named) if isinstance(named, str) else ""


def moved(given: Any, writes: bool) -> Any:
    whole = normal(given)
    if not whole.startswith(PACKAGE) or access(whole, os.F_OK):
        return given
    kept = KEPT + whole.removeprefix(PACKAGE)
    if writes and access(os.path.dirname(whole), os.F_OK):
        os.makedirs(os.path.dirname(kept), exist_ok=True)
    return kept


class Redirected:
    """A class, since a function that a library stores in a class would be bound as a method."""

    def __init__(self, original: Callable[..., Any], paths: int, writes: bool) -> None:
        self.original, self.paths, self.writes = original, paths, writes

    def __call__(self, *given: Any, **options: Any) -> Any:
        paths = [moved(path, self.writes) for path in given[: self.paths]]
        return self.original(*paths, *given[self.paths :], **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)


class Entries:
    """In place of what `os.scandir` returns."""

    def __init__(self, entries: list[Any]) -> None:
        self.rest = iter(entries)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return next(self.rest)

    def __enter__(self) -> Any:
        return self

    def close(self, *_: object) -> None:
        self.rest = iter([])

    __exit__ = close


class Listed(Redirected):
    """A folder that the package ships also lists what was written into it."""

    def __call__(self, *given: Any, **options: Any) -> Any:
        shipped, whole = super().__call__(*given, **options), normal(given[0] if given else None)
        kept = KEPT + whole.removeprefix(PACKAGE)
        if not whole.startswith(PACKAGE) or not access(kept, os.F_OK):
            return shipped
        both = {getattr(entry, "name", entry): entry for entry in (*self.original(kept), *shipped)}
        return list(both) if isinstance(shipped, list) else Entries(list(both.values()))


def redirect(
    owner: object,
    names: str,
    paths: int = 1,
    writes: bool = True,
    kind: type[Redirected] = Redirected,
) -> None:
    for name in names.split():
        original = getattr(owner, name)
        replacement = kind(original, paths, writes)
        setattr(owner, name, replacement)
        # Libraries look a function up in these to learn which arguments it takes.
        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if original in able:
                able.add(replacement)


redirect(os, "access getxattr listxattr lstat stat", writes=False)
redirect(os, "listdir scandir", writes=False, kind=Listed)
redirect(os, "chmod mkdir open remove rmdir setxattr unlink utime")
redirect(os, "rename replace", paths=2)
redirect(builtins, "open")
redirect(io, "open")
redirect(sqlite3, "connect")
redirect(sqlite3.dbapi2, "connect")
