"""One reader for each format. A reader is imported when a file first needs it."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from tallyhop.core.errors import EmptyError, UnreadableError
from tallyhop.ingest.document import Document

VERSION = "6"
"""Raise it when the same file would now be stored differently, so that the next sync reads it again."""
LARGEST_FILE = 1 << 30

_READERS = {
    "markdown:read_markdown": "md markdown mdx",
    "plain:read_rst": "rst",
    "plain:read_plain": "txt text log",
    "delimited:read_delimited": "csv tsv",
    "structured:read_json_lines": "jsonl ndjson",
    "structured:read_json": "json",
    "structured:read_yaml": "yaml yml",
    "structured:read_xml": "xml",
    "structured:read_sqlite": "sqlite sqlite3 db",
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
_UNREAD = frozenset(
    [
        "doc",
        "dot",
        "docm",
        "ppt",
        "pps",
        "odp",
        "ott",
        "pages",
        "numbers",
        "key",
        "mdb",
        "accdb",
        "dbf",
        "pst",
        "ost",
        "zip",
        "7z",
        "rar",
        "tar",
        "tgz",
        "gz",
        "bz2",
        "xz",
        "xltx",
        "xlt",
        "feather",
        "arrow",
        "avro",
        "orc",
        "sav",
        "dta",
        "sas7bdat",
        "mht",
        "mhtml",
        "one",
        "vsdx",
        "wpd",
        "tab",
        "dat",
    ]
)


def version() -> str:
    """Installing OCR changes what the readers find, so files are read again then too."""
    return VERSION + "+ocr" * (find_spec("rapidocr") is not None)


def format_of(name: str) -> str:
    """The format that a file's name declares. A name with no ending, such as README, is plain text."""
    return PurePosixPath(name).suffix[1:].lower() or "txt"


def may_hold_records(format_: str) -> bool:
    """Of a file that was not read. A locked report may; a logo or a program beside the documents does not."""
    return not format_ or format_ in _UNREAD or not FORMATS.get(format_, "pictures").startswith(("pictures", "speech"))


def check_readable(name: str, size: int) -> None:
    """Refuse what can be refused without opening the file."""
    if format_of(name) not in FORMATS:
        raise UnreadableError(f"there is no reader for .{format_of(name)} files")
    if size > LARGEST_FILE:
        raise UnreadableError(f"it is larger than the limit of {LARGEST_FILE >> 20} MB; split it")


def content_of(file: Path) -> bytes:
    return file.read_bytes()


def read(name: str, data: bytes) -> Document:
    """Read one file's content, or raise UnreadableError with the reason."""
    check_readable(name, len(data))
    if not data or data.isspace():
        raise EmptyError("it is empty")
    module, function = FORMATS[format_of(name)].split(":")
    try:
        document: Document = getattr(import_module(f"{__name__}.{module}"), function)(data)
    except UnreadableError:
        raise
    except Exception as error:  # parsers raise whatever they like on a damaged file
        cause = f"{type(error).__name__}: {error}"[:200]
        raise UnreadableError(f"it is damaged, or not a .{format_of(name)} file ({cause})") from error
    if not document.text or document.text.isspace():
        raise EmptyError("it holds no text")
    return document
