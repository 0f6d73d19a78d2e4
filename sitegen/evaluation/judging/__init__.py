"""The judge: it holds the reference and the expected values, and makes every verdict."""
