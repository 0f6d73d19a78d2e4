"""Keep records as immutable, uniquely named, versioned JSON files."""

from sitegen.store.codec import FORMAT
from sitegen.store.folder import Store

__all__ = ["FORMAT", "Store"]
