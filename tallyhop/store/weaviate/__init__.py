"""Weaviate as a store, and as a read-only source of someone else's collection."""

from tallyhop.core.settings import Settings
from tallyhop.store.protocol import Store
from tallyhop.store.weaviate.address import address_of
from tallyhop.store.weaviate.existing import ExistingCollection
from tallyhop.store.weaviate.link import Link
from tallyhop.store.weaviate.store import WeaviateStore


def open_weaviate(store: object, settings: Settings, create: bool, has_embedder: bool) -> Store:
    """`store` is an address or an open client. Nothing is contacted until it is used."""
    address = address_of(store, settings)
    link = Link(address, None if isinstance(store, str) else store)
    return ExistingCollection(link, has_embedder) if address.settings.weaviate_text else WeaviateStore(link, create)
