"""Read `weaviate://HOST:PORT/NAME?option=value`."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from tallyhop.core.errors import InputError
from tallyhop.core.settings import Settings

_FORM = "Write it as weaviate://HOST:PORT/NAME."
_OPTIONS = [name.removeprefix("weaviate_") for name in Settings.model_fields if name.startswith("weaviate_")]


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int
    name: str
    settings: Settings

    @property
    def tls(self) -> bool:
        return self.port == 443 if self.settings.weaviate_tls is None else self.settings.weaviate_tls

    @property
    def is_cloud(self) -> bool:
        return self.host.endswith((".weaviate.cloud", ".weaviate.network"))

    @property
    def grpc_port(self) -> int:
        return self.settings.weaviate_grpc_port or (443 if self.port == 443 else 50051)

    def __str__(self) -> str:
        return f"Weaviate at {self.host}:{self.port}" if self.host else "Weaviate"


def address_of(store: object, settings: Settings) -> Address:
    """No message here repeats the address, since a user may have put a key in it."""
    if not isinstance(store, str):
        if not hasattr(store, "collections"):
            raise InputError(
                f"A {type(store).__name__} is not a store. Give a folder, an address or a Weaviate client."
            )
        return Address("", 0, _name(settings.weaviate_collection), settings)
    try:
        url = urlsplit(store)
        port = url.port or 443
    except ValueError:
        raise InputError(f"The store's host or port cannot be read. {_FORM}") from None
    if url.scheme != "weaviate" or not url.hostname:
        raise InputError(f"The store is neither a folder nor a Weaviate address. {_FORM}")
    options = dict(parse_qsl(url.query))
    if url.username or url.password or any("key" in option for option in options):
        raise InputError("A key must not be part of the address. Set WEAVIATE_API_KEY instead.")
    if unknown := sorted(options.keys() - set(_OPTIONS)):
        raise InputError(f"The address has no option {unknown[0]!r}. The options are: {', '.join(_OPTIONS)}.")
    given = settings.model_dump(exclude_unset=True) | {f"weaviate_{key}": value for key, value in options.items()}
    return Address(url.hostname, port, _name(url.path.strip("/")), Settings.load(given))


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w{0,254}", name, re.ASCII):
        raise InputError(f"A collection's name is a letter, then letters, digits or _, which {name!r} is not. {_FORM}")
    return name[0].upper() + name[1:]
