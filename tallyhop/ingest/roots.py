"""Which files a path holds, and under which root's name they are stored."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from tallyhop.core.data import Source, digest_of
from tallyhop.core.errors import InputError
from tallyhop.core.text import fold, wordset
from tallyhop.ingest.readers import DATABASES, LARGEST_FILE, format_of
from tallyhop.store.protocol import STORE_FILE

_LITTER = wordset("thumbs.db desktop.ini __macosx __pycache__ node_modules lost+found $recycle.bin")
_SIDE_FILES = tuple(f".{ending}-{part}" for ending in DATABASES for part in ("wal", "shm", "journal"))
GIVEN_MARK = "+"
"""In a digest, it parts the content's hash from those of the file's metadata and its pictures' descriptions."""
_SAMPLED = 20  # files compared to tell a copy of a folder from another folder of the same name


def existing(path: str | os.PathLike[str]) -> Path:
    """The absolute path. A file keeps its own name, even if it is a link."""
    given = Path(path).expanduser()
    if not os.fspath(path) or not given.exists():
        raise InputError(f"There is no file or folder at {os.fspath(path)!r}. Check the path, or mount its drive.")
    return given.resolve() if given.is_dir() else given.parent.resolve() / given.name


def walk(path: Path, own_folder: Path | None, problems: dict[Path, str]) -> Iterator[Path]:
    """The files under a path, in order. Hidden files, stores and links that loop are passed over."""
    if not path.is_dir():
        yield path
        return
    seen = {os.path.realpath(path)}

    def unlisted(error: OSError) -> None:
        problems[Path(error.filename)] = f"the folder cannot be listed ({error.strerror})"

    for folder, folders, names in os.walk(path, onerror=unlisted, followlinks=True):
        kept = []
        for name in sorted(filter(_is_visible, folders)):
            inner = Path(folder, name)
            real = inner.resolve()
            loops = inner.is_symlink() and (real.is_relative_to(path) or path.is_relative_to(real))
            if not (loops or str(real) in seen or real == own_folder or os.path.exists(inner / STORE_FILE)):
                seen.add(str(real))
                kept.append(name)
        folders[:] = kept
        for name in sorted(filter(_is_visible, names)):
            if Path(folder, name).is_symlink() and not Path(folder, name).exists():
                problems[Path(folder, name)] = "it is a link to something that is not there"
            elif not name.startswith(STORE_FILE) and _is_own_file(file := Path(folder, name), path):
                yield file


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _LITTER and not name.endswith(_SIDE_FILES)


def _is_own_file(file: Path, top: Path) -> bool:
    """Not a device or a pipe, and not a link to a file that the walk finds anyway."""
    try:
        mode = file.lstat().st_mode
        return stat.S_ISREG(mode) or (stat.S_ISLNK(mode) and file.is_file() and not file.resolve().is_relative_to(top))
    except OSError:
        return True  # reading it will give the reason


@dataclass(frozen=True, slots=True)
class Root:
    name: str
    folder: PurePath

    def source(self, file: PurePath) -> Source:
        path = _storable(file.relative_to(self.folder).as_posix())
        return Source(self.name, path, format_of(path), origin=_storable(str(self.folder)))

    def covers(self, source: Source, path: PurePath) -> bool:
        """Whether a stored source lies at or under `path`, under this root's name or an inner folder's."""
        if not source.origin:
            return False
        folder = _storable(str(self.folder)) if source.root == self.name else source.origin
        stored, top = type(path)(folder, source.path), type(path)(_storable(str(path)))
        # A hidden folder that was ingested by name is not walked, so its absence from a walk says nothing.
        return stored.is_relative_to(top) and all(map(_is_visible, stored.parts[len(top.parts) :]))


def looks_unmounted(folder: Path) -> bool:
    """A mount point without its drive is an empty folder, but for what the system leaves there."""
    return not any(map(_is_visible, os.listdir(folder)))


def _storable(name: str) -> str:
    return name.encode("utf-8", "backslashreplace").decode()


def locate(path: Path, files: Sequence[Path], known: Sequence[Source], recipe_of: Callable[[str], str]) -> Root:
    """The root of a path: one that the store has, if it holds the path or is the same folder from elsewhere."""
    folder = path if path.is_dir() else path.parent
    roots: dict[str, list[Source]] = {}
    for source in known:
        roots.setdefault(source.root, []).append(source)
    for name, sources in roots.items():
        for origin in {source.origin for source in sources if source.origin}:
            hidden = folder.is_relative_to(origin) and not all(map(_is_visible, folder.relative_to(origin).parts))
            if folder.is_relative_to(origin) and not hidden:
                return Root(name, Path(origin))
            if same := _spelled_otherwise(folder, origin):
                return Root(name, same)
    parts = [_storable(part) for part in folder.parts[1:]] or ["root"]
    for length in range(1, len(parts) + 1):  # two folders called docs become docs and b-docs
        root = Root("-".join(parts[-length:]), folder)
        if root.name not in roots or _is_same_folder(root, files, roots[root.name], recipe_of):
            return root
    return Root(f"{parts[-1]}-{digest_of(str(folder))[:8]}", folder)


def _spelled_otherwise(folder: Path, origin: str) -> Path | None:
    """The folder, or the one above it, that is a root's own under another spelling, where the disk allows that."""
    for above in (folder, *folder.parents):
        if (
            fold(str(above)) == fold(origin)
            and str(above) != origin
            and os.path.exists(origin)
            and above.samefile(origin)
        ):
            return above
    return None


def _is_same_folder(
    root: Root, files: Sequence[Path], stored: Sequence[Source], recipe_of: Callable[[str], str]
) -> bool:
    """A copy, or a folder that moved, has most of the stored files with the same content."""
    by_path = {root.source(file).path: file for file in files}
    readable = [source for source in stored if source.digest] or stored
    sample = readable[:: len(readable) // _SAMPLED + 1]
    same = sum(
        source.path in by_path
        and _digest(by_path[source.path], recipe_of(source.id)) == source.digest.partition(GIVEN_MARK)[0]
        for source in sample
    )
    return same * 2 > len(sample)


def _digest(file: Path, recipe: str) -> str | None:
    try:
        return digest_of(file.read_bytes(), recipe) if file.stat().st_size <= LARGEST_FILE else None
    except OSError:
        return None


def moved_away(stored: Sequence[Source], new: Sequence[Source]) -> set[str]:
    """The stored files that are gone from their places, and have come again among the new ones.

    Where most of a root has, and its folder is gone, the folder itself was moved, and all of it is.
    """
    arrived = {source.content for source in new if source.content}
    found = [s for s in stored if s.origin and s.content in arrived and not Path(s.origin, s.path).exists()]
    moved, sizes = {source.id for source in found}, Counter((s.root, s.origin) for s in stored)
    for (root, origin), count in Counter((source.root, source.origin) for source in found).items():
        if count * 2 > sizes[root, origin] and not Path(origin).exists():
            moved |= {source.id for source in stored if (source.root, source.origin) == (root, origin)}
    return moved
