"""Compare building `load_inline` kernels in shared units with running each file as torch would.

    python benchmarks/inline.py --source FOLDER --limit 48 --baseline-count 4

Prints the CPU seconds for each kernel, and compares the machine code of the kernels built both ways.
Needs nvcc and a CUDA build of torch, and no GPU. Exits with 1 if any code differs.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

from compile_common import cpu_meter, kernels_of, options, spread, toolchain_of
from sass import code_of, compare, function_code

from sitegen.evaluation.compiling import build_kernels
from sitegen.evaluation.compiling.inline_units import InlineBuilder
from sitegen.model import Language
from sitegen.model.compiled import leading_language


def inline_language(kernel):
    return leading_language(kernel) if "load_inline(" in (kernel.source or "") else None


def keeping_cubins(folder):
    return {"NVCC_APPEND_FLAGS": f"--keep --keep-dir {folder}"}


def build_shared(kernels, toolchain):
    """The builds, and the code of each kernel that shared. One job, since all cubins go to one folder."""
    code, build_group = {}, InlineBuilder.build
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as kept:

        def build_and_read(builder, group):
            outcome = build_group(builder, group)
            if outcome.builds and group[0].files[-1].kernel.language is Language.CUDA:
                code.update({each.kernel: code_of(each.module, Path(kept)) for each in group})
            return outcome

        with (
            mock.patch.dict(os.environ, keeping_cubins(kept), SITEGEN_CACHE=cache),
            mock.patch.object(InlineBuilder, "build", build_and_read),
        ):
            return list(build_kernels(kernels, toolchain, jobs=1)), code


def build_with_torch(kernel, toolchain):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "kernel.py").write_text(kernel.source, encoding="utf-8")
        variables = {"TORCH_CUDA_ARCH_LIST": toolchain.target, "CUDA_HOME": toolchain.cuda_home}
        variables |= {"TORCH_EXTENSIONS_DIR": name, **keeping_cubins(name)}
        subprocess.run(
            [sys.executable, "kernel.py"], cwd=folder, env=os.environ | variables, capture_output=True
        )
        cubin = next(folder.glob("*.cubin"), None)
        return cubin and list(function_code(cubin.read_bytes()).values())


def main():
    parser = options(__doc__)
    parser.add_argument("--baseline-count", type=int, default=4, help="kernels that torch builds too")
    arguments = parser.parse_args()
    toolchain = toolchain_of(arguments)
    kernels = kernels_of(arguments, inline_language)

    with cpu_meter() as ours:
        builds, shared = build_shared(kernels, toolchain)
    if not (compared := spread(list(shared), arguments.baseline_count)):
        sys.exit("No two kernels shared a unit.")
    failures = sum(not build.artifact for build in builds)
    print(f"{toolchain.nvcc_version}, torch {toolchain.torch_version}")
    each = ours["cpu"] / len(kernels)
    print(
        f"{len(kernels)} kernels, {len(shared)} shared, {failures} failed: {each:.1f} CPU-s each", flush=True
    )

    with cpu_meter() as theirs:
        outcomes = [
            compare(kernel, shared[kernel], build_with_torch(kernel, toolchain)) for kernel in compared
        ]
    alone = theirs["cpu"] / len(compared)
    print(f"torch, on {len(compared)} of them: {alone:.1f} CPU-s each, or {alone / each:.1f}× as much")
    print(f"Machine code: {dict(Counter(outcomes))}")
    sys.exit("different" in outcomes)


if __name__ == "__main__":
    main()
