"""The command line. It holds no logic, and each command imports what it needs when it runs."""

from sitegen.cli.commands import main

__all__ = ["main"]
