"""Judge GPU kernels and publish what holds up as a static site."""

__version__ = "0.1.0"
