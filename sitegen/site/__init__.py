"""Render a collection and its stored runs as a static site."""
