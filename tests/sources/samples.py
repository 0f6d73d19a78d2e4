"""Small sources to read."""

import json

from sitegen.model import Settings
from sitegen.sources import load_collection

CUDA = '#include <torch/extension.h>\n// größe; "a", b\nPYBIND11_MODULE(m, m) { m.def("forward", &f); }\n'
PYTHON = "def forward(x):\n    return x\n"


def task_code(mark="relu"):
    return f"# {mark}\nclass Model:\n    def forward(self, x, fn=None): ...\ndef get_inputs(): ...\n"


def row(**cells):
    return {
        "Op_Name": "19_ReLU",
        "Level_ID": 1,
        "Task_ID": 19,
        "Kernel_Name": "tiled_base",
        "CUDA_Runtime": 1.901,
        "PyTorch_Native_Runtime": 0.4215,
        "PyTorch_Compile_Runtime": 0.445,
        "CUDA_Speedup_Native": 0.2217,
        "CUDA_Speedup_Compile": 0.2341,
        "CUDA_Code": CUDA,
        "PyTorch_Code_Module": "# module form\n",
        "PyTorch_Code_Functional": task_code(),
        "Correct": True,
        "Max_Diff": 0.001,
        "Error": None,
        "NCU_Profile": "{'metrics': {}, 'rules': {'A': {'type': 'INF', 'description': \"It's fine.\"}}}",
        "__index_level_0__": 0,
        **cells,
    }


FAILED = {"Correct": False, "CUDA_Runtime": None, "CUDA_Speedup_Native": 0.0, "CUDA_Speedup_Compile": 0.0}
ROWS = [
    row(),
    row(**FAILED, Kernel_Name="wrong", Max_Diff=6415.426, NCU_Profile=None, __index_level_0__=1),
    row(**FAILED, CUDA_Code=None, Max_Diff=None, Error="Building...\nKilled\n", __index_level_0__=2),
    row(Op_Name="1_MLP", Level_ID=3, Task_ID=1, PyTorch_Code_Functional=task_code("mlp"), CUDA_Runtime=12.5),
]


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def json_lines(rows):
    return "".join(json.dumps(each) + "\n" for each in rows)


def load(*sources, **settings):
    return load_collection(Settings(sources=tuple(map(str, sources)), **settings))


def load_rows(folder, rows, **settings):
    return load(write(folder, {"rows.jsonl": json_lines(rows)}) / "rows.jsonl", **settings)


def ids(collection):
    return [kernel.id for kernel in collection.kernels]


def content(collection):
    """Everything but the name of the source."""
    return [{**vars(kernel), "origin": ""} for kernel in collection.kernels], collection.warnings
