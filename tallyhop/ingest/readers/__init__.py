"""One reader for each format. A reader is imported when a file first needs it."""

import gzip
import io
import zlib
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from tallyhop.core.data import stem_of
from tallyhop.core.errors import EmptyError, UnreadableError
from tallyhop.ingest.document import Descriptions, Document

VERSION = "12"
"""Raise it when the same file would now be stored differently, so that the next sync reads it again."""
LARGEST_FILE = 1 << 30

_READERS = {
    "markdown:read_markdown": "md markdown mdx",
    "plain:read_rst": "rst",
    "wiki:read_wiki": "adoc asciidoc mediawiki wiki",
    "plain:read_plain": "txt text log",
    "delimited:read_delimited": "csv tsv",
    "structured:read_json_lines": "jsonl ndjson",
    "structured:read_json": "json",
    "structured:read_yaml": "yaml yml",
    "structured:read_xml": "xml",
    "databases:read_sqlite": "sqlite sqlite3 db",
    "databases:read_parquet": "parquet",
    "pdf:read_pdf": "pdf",
    "word:read_word": "docx",
    "slides:read_slides": "pptx",
    "workbook:read_workbook": "xlsx xlsm xlsb xls ods",
    "office_text:read_odt": "odt",
    "office_text:read_rtf": "rtf",
    "html:read_html": "html htm xhtml",
    "html:read_epub": "epub",
    "mail:read_eml": "eml",
    "mail:read_msg": "msg",
    "mail:read_mbox": "mbox",
    "pictures:read_picture": "png jpg jpeg tif tiff bmp webp",
    "speech:read_speech": "mp3 wav m4a flac ogg opus aac mp4 mov mkv webm",
}
FORMATS = {suffix: reader for reader, suffixes in _READERS.items() for suffix in suffixes.split()}
_CURES = {
    "save it as .docx": "doc dot docm ott pages wpd",
    "save it as .pptx": "ppt pps odp key",
    "save it as .xlsx": "numbers xltx xlt",
    "export its tables as .csv": "mdb accdb dbf feather arrow avro orc sav dta sas7bdat tab dat",
    "export its messages as .mbox or .eml": "pst ost",
    "unpack it": "zip 7z rar tar tgz gz bz2 xz",
    "save it as .pdf": "mht mhtml one vsdx",
}
_UNREAD = {suffix: cure for cure, suffixes in _CURES.items() for suffix in suffixes.split()}
_PICTURED = ("pdf", "word", "slides", "pictures")
_TEXTS = ("markdown", "plain", "wiki", "delimited", "structured")
_VIDEOS = ("mp4", "mov", "mkv", "webm")
DATABASES = ("sqlite", "sqlite3", "db")
_PACKED = (".csv.gz", ".tsv.gz", ".jsonl.gz", ".ndjson.gz", ".json.gz")


def version() -> str:
    """Installing OCR changes what the readers find, so files are read again then too."""
    return VERSION + "+ocr" * (find_spec("rapidocr") is not None)


def format_of(name: str) -> str:
    """The format that a file's name declares. A name with no ending, such as README, is plain text."""
    name = name.lower()
    return PurePosixPath(name.removesuffix(".gz") if name.endswith(_PACKED) else name).suffix[1:] or "txt"


def may_hold_records(format_: str) -> bool:
    """Of a file that was not read. A locked report may; a logo or a program beside the documents does not."""
    return not format_ or format_ in _UNREAD or not FORMATS.get(format_, "pictures").startswith(("pictures", "speech"))


def has_a_guessed_encoding(format_: str, data: bytes) -> bool:
    """Whether it is text that is not Unicode, in a format that cannot say what it is."""
    from tallyhop.ingest.readers.decoding import is_guessed

    return FORMATS.get(format_, "").partition(":")[0] in _TEXTS and format_ != "xml" and is_guessed(data)


def may_have_pictures(format_: str) -> bool:
    return FORMATS.get(format_, "").partition(":")[0] in _PICTURED or format_ in _VIDEOS


def check_readable(name: str, size: int) -> None:
    """Refuse what can be refused without opening the file."""
    if format_of(name) not in FORMATS:
        cure = _UNREAD.get(format_of(name))
        raise UnreadableError(f"there is no reader for .{format_of(name)} files{f'; {cure}' if cure else ''}")
    if size > LARGEST_FILE:
        raise UnreadableError(f"it is larger than the limit of {LARGEST_FILE >> 20} MB; split it")


def content_of(file: Path) -> bytes:
    if format_of(file.name) in DATABASES and log_of(file).exists():
        from tallyhop.ingest.readers.databases import with_log

        return with_log(file, log_of(file))
    return file.read_bytes()


def log_of(database: Path) -> Path:
    """Where SQLite keeps the latest commits while an application has the database open."""
    return database.with_name(f"{database.name}-wal")


def unpacked(name: str, data: bytes) -> bytes:
    if not name.lower().endswith(_PACKED):
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(LARGEST_FILE + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UnreadableError("it is cut short, or is not packed with gzip; pack it again") from error
    check_readable(name, len(data))
    return data


def read(name: str, data: bytes, descriptions: Descriptions | None = None) -> Document:
    """Read one file's content, once it is unpacked, or raise UnreadableError with the reason."""
    check_readable(name, len(data))
    if not data or data.isspace():
        raise EmptyError("it is empty")
    module, function = FORMATS[format_of(name)].split(":")
    reader: Callable[..., Document] = getattr(import_module(f"{__name__}.{module}"), function)
    try:
        if module in (*_PICTURED, "speech"):
            document = reader(data, descriptions or {})
        else:
            document = reader(data, stem_of(name)) if module == "structured" else reader(data)
    except UnreadableError:
        raise
    except Exception as error:  # parsers raise whatever they like on a damaged file
        cure = "open it in the program that made it, and save it again"
        raise UnreadableError(f"it is damaged, or not a .{format_of(name)} file; {cure}") from error
    if not document.text or document.text.isspace():
        raise EmptyError("it holds no text")
    return document
