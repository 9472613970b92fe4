"""E-mail, with its attachments. A message is one record."""

import email
import email.policy
import mailbox
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from contextvars import ContextVar
from email.message import MIMEPart
from pathlib import Path
from tempfile import TemporaryDirectory

from oxmsg import Message

from tallyhop.core.errors import UnreadableError
from tallyhop.ingest import readers
from tallyhop.ingest.document import MAIL_NOUNS, Builder, Document
from tallyhop.ingest.readers.decoding import decode
from tallyhop.ingest.readers.html import write_html

_DEEPEST = 8  # messages inside messages
_QUOTED = re.compile(
    r"^(?:(?:On .*\n)?.*(?:wrote|writes|schrieb|skrev|écrit|escribió).*:[ \t]*\n\s*)?"  # who wrote it
    r"(?:[ \t]*>.*\n?)+|^On .*wrote:\s*\Z|^(?:-{2,} ?Original Message ?-{2,}|"
    r"(?:_{5,}\s*)?(?:From|Von|Från|De) ?: .*\n+(?:Sent|Date|Gesendet|Skickat|Envoyé) ?: )(?s:.*)",
    re.MULTILINE,
)
_depth = ContextVar("depth", default=0)


def read_eml(data: bytes) -> Document:
    out = Builder()
    _write(out, data)
    return out.done(records="file", nouns=MAIL_NOUNS)


def read_mbox(data: bytes) -> Document:
    """Mailman leaves "From " unescaped in a body, so what follows one is a message only if it has headers."""
    messages: list[bytes] = []
    with TemporaryDirectory() as folder:
        (path := Path(folder, "mbox")).write_bytes(data.replace(b"\r\n", b"\n"))
        with closing(mailbox.mbox(path, create=False)) as box:
            for part in (box.get_bytes(key, from_=True) for key in box.iterkeys()):
                if not messages or any(map(email.message_from_bytes(part).get, ("From", "Message-ID", "Subject"))):
                    messages.append(part)
                else:
                    messages[-1] += b"\n" + part
    out = Builder()
    for message in messages:
        _write(out, re.sub(rb"(?m)^>(>*From )", rb"\1", message))
    return out.done(records="heading:1", nouns=MAIL_NOUNS)


def read_msg(data: bytes) -> Document:
    message, out = Message.load(data), Builder()
    out.heading(1, message.subject or "(no subject)")
    to = "; ".join(f"{each.name} <{each.email_address}>" for each in message.recipients)
    out.labels(
        [
            ("From", message.sender or ""),
            ("To", to),
            ("Date", str(message.sent_date.date()) if message.sent_date else ""),
        ]
    )
    _body(out, message.body or message.html_body or "", not message.body, _is_reply(message.subject or ""))
    _attach(out, ((each.file_name or "attachment", each.file_bytes or b"") for each in message.attachments))
    return out.done(records="file", nouns=MAIL_NOUNS)


def _write(out: Builder, data: bytes) -> None:
    message = email.message_from_bytes(data, policy=email.policy.default)
    sent = getattr(message["Date"], "datetime", None)
    out.heading(1, str(message["Subject"] or "(no subject)"))
    out.labels(
        [
            *((name, str(message[name] or "")) for name in ("From", "To", "Cc")),
            ("Date", str(sent.date()) if sent else ""),
        ]
    )
    if (body := message.get_body(("plain", "html"))) is not None:  # a part with no headers is false
        try:
            text = body.get_content() if body.get_content_charset() else decode(_content(body))
        except (LookupError, UnreadableError):  # one message's encoding must not cost a whole archive
            text = _content(body).decode("utf-8", "replace")
        is_reply = _is_reply(str(message["Subject"] or ""), bool(message["In-Reply-To"]))
        _body(out, text, body.get_content_subtype() == "html", is_reply)
    _attach(
        out,
        (
            (
                part.get_filename()
                or f"attachment.{'eml' if part.is_multipart() else part.get_content_subtype().replace('plain', 'txt')}",
                _content(part),
            )
            for part in _attachments(message, body)
        ),
    )


def _attachments(part: MIMEPart, body: MIMEPart | None) -> Iterator[MIMEPart]:
    """`iter_attachments` finds none under multipart/alternative, where Apple Mail puts them."""
    if part.get_content_maintype() == "multipart":
        is_choice = part.get_content_subtype() in ("alternative", "related")
        for inner in part.iter_parts():
            is_own = inner.is_multipart() or (inner.get_filename() and not inner["Content-ID"]) or inner.is_attachment()
            yield from _attachments(inner, body) if is_own or not is_choice else ()
    elif part is not body:
        yield part


def _is_reply(subject: str, names_another: bool = False) -> bool:
    """What a reply quotes was said before. What is forwarded may be new."""
    prefix = re.match(r"(?i)(?:\[[^]]*\] *)*(re|aw|sv|antw|fwd?|wg|vb|tr) ?:", subject)
    return prefix[1].lower() in ("re", "aw", "sv", "antw") if prefix else names_another


def _content(part: MIMEPart) -> bytes:
    if part.get_content_maintype() == "message":
        return bytes(part.get_content())
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else part.as_bytes()


def _body(out: Builder, text: str, is_html: bool, is_reply: bool) -> None:
    if is_html:
        inner = Builder()
        write_html(inner, text, without="blockquote, .gmail_quote, .moz-cite-prefix" if is_reply else "")
        text = inner.done().text
    text = text.replace("\r\n", "\n")
    for paragraph in re.split(r"\n\s*\n", _QUOTED.sub("", text) if is_reply else text):
        out.text(paragraph)


def _attach(out: Builder, attachments: Iterable[tuple[str, bytes]]) -> None:
    if _depth.get() >= _DEEPEST:
        raise UnreadableError(f"its messages are nested deeper than the limit of {_DEEPEST}")
    outer = _depth.set(_depth.get() + 1)
    try:
        for name, data in attachments:
            out.heading(2, f"Attachment {name}")
            try:
                out.text(readers.read(name, readers.unpacked(name, data)).text, "code")
            except UnreadableError as error:
                out.text(f"This attachment was not read, because {error}.", "code")
    finally:
        _depth.reset(outer)
