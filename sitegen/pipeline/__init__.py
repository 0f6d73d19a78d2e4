"""Orchestration: wires the stages together for each command and talks to the terminal."""
