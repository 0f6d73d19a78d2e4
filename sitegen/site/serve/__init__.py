"""Preview a built site on loopback, and notice when it must be built again."""

from sitegen.site.serve.server import PreviewServer
from sitegen.site.serve.watcher import Watcher

__all__ = ["PreviewServer", "Watcher"]
