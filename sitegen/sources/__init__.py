"""Read collections of tasks and kernels into records. Nothing here executes their code."""

from sitegen.sources.load import load_collection, load_pair, watched_paths

__all__ = ["load_collection", "load_pair", "watched_paths"]
