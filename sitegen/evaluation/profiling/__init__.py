"""Run the profilers and the sanitizer. Kernels run in child processes; this one never imports torch."""

from sitegen.evaluation.profiling.batches import profile_kernels
from sitegen.evaluation.profiling.job import ProfileJob
from sitegen.evaluation.profiling.tools import tool_status

__all__ = ["ProfileJob", "profile_kernels", "tool_status"]
