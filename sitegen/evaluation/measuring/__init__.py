"""The instruments that the judge and the worker share, so that both measure alike."""
