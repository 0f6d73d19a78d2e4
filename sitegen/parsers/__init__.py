"""Parsers for what tools print and sources hold, shared by the packages above."""
