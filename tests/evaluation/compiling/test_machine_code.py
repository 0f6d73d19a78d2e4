"""A kernel's machine code, as found in the library that it is loaded from, is that of a build alone."""

import struct
from pathlib import Path

import pytest

from sitegen.evaluation.compiling.loader import import_file
from sitegen.model import Language
from tests.evaluation.compiling.miniature import build, kernel, needs_nvcc

pytestmark = needs_nvcc

RUN = "__global__ void run(float* p) { %s }"
CODE = {
    "table": "__constant__ float a[300];" + RUN % "p[threadIdx.x] *= a[blockIdx.x];",
    "two-tables": "__constant__ float a[64], b[9];" + RUN % "p[blockIdx.x] = a[blockIdx.x] + b[threadIdx.x];",
    "wide-scalar": "__constant__ char c; __constant__ double d = 2;" + RUN % "*p *= d + c;",
    "aligned": "__constant__ float4 v[8];" + RUN % 'asm("{\\n.reg .b32 t;\\n}"); *p = v[threadIdx.x].y;',
    "dynamic": RUN % "__shared__ char c; extern __shared__ float s[]; c = *p; __syncthreads(); *p = s[c];",
    "over-aligned": RUN % "extern __shared__ __align__(1024) float s[]; *p = s[threadIdx.x];",
    "static": RUN % "__shared__ float s[4]; s[threadIdx.x] = expf(*p); __syncthreads(); *p = s[1];",
}


def sections(elf):
    (table,) = struct.unpack_from("<Q", elf, 0x28)
    size, count, names_index = struct.unpack_from("<HHH", elf, 0x3A)
    headers = [struct.unpack_from("<I20xQQ", elf, table + index * size) for index in range(count)]
    names = elf[headers[names_index][1] :]
    return {names[at : names.index(0, at)].decode(): elf[start : start + size] for at, start, size in headers}


def machine_code(artifact):
    fatbin = sections(Path(artifact.path).read_bytes())[".nv_fatbin"]
    cubin = sections(fatbin[fatbin.index(b"\x7fELF") :])
    functions = {name: data for name, data in cubin.items() if name.startswith(".text.")}
    (code,) = [data for name, data in functions.items() if artifact.module in name or len(functions) == 1]
    return code


@pytest.fixture(scope="module")
def shared(cuda):
    return build([kernel(name, code, "1", Language.CUDA) for name, code in CODE.items()], cuda)


@pytest.mark.parametrize("name", CODE)
def test_sharing_leaves_the_code_as_it_is(cuda, shared, name):
    alone = build([kernel(name, CODE[name], "2", Language.CUDA)], cuda)[name]
    artifact = shared[name].artifact
    assert machine_code(artifact) == machine_code(alone.artifact)
    assert shared[name].report == alone.report
    assert import_file(artifact.module, Path(artifact.path)).value == 1
