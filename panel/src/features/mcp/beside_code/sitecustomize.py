"""Many servers keep their data beside their code, which is read-only and shared by everyone.

This sends a path inside the package, where the package has no such file, to the person's own
/data. Python finds modules without these functions, so nothing written there is run as code.
"""

import builtins
import io
import os
import sqlite3
from collections.abc import Callable
from typing import Any

PACKAGE = "/opt/packages/"
KEPT = "/data/.package/"
access = os.access


def moved(given: Any, writes: bool) -> Any:
    named = os.fspath(given) if isinstance(given, os.PathLike) else given
    whole = os.path.normpath(named) if isinstance(named, str) else ""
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


def redirect(owner: object, names: str, paths: int = 1, writes: bool = True) -> None:
    for name in names.split():
        original = getattr(owner, name)
        replacement = Redirected(original, paths, writes)
        setattr(owner, name, replacement)
        # Libraries look a function up in these to learn which arguments it takes.
        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if original in able:
                able.add(replacement)


redirect(os, "access getxattr listdir listxattr lstat scandir stat", writes=False)
redirect(os, "chmod mkdir open remove rmdir setxattr unlink utime")
redirect(os, "rename replace", paths=2)
redirect(builtins, "open")
redirect(io, "open")
redirect(sqlite3, "connect")
redirect(sqlite3.dbapi2, "connect")
