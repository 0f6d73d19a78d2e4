"""Parsers for tool output, shared by reported and measured data."""
