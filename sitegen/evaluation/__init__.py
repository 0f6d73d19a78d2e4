"""Compile, judge, time and profile kernels. The only package that imports torch."""
