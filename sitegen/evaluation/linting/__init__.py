"""Run clang-tidy on kernels, sharing the cost of torch's headers as compiling does. No GPU is needed."""

from sitegen.evaluation.linting.linter import lint_kernels
from sitegen.evaluation.linting.tool import lint_unavailable

__all__ = ["lint_kernels", "lint_unavailable"]
