"""Rows of typed cells, from tables in whatever format and dialect they were saved."""

from sitegen.sources.tables.cells import Kind, read_cell
from sitegen.sources.tables.formats import read_table, read_tables
from sitegen.sources.tables.table import Schema, Table

__all__ = ["Kind", "Schema", "Table", "read_cell", "read_table", "read_tables"]
