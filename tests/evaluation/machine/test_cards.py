"""Finding cards, and refusing those that two processes can't share."""

import json

import pytest

from sitegen.evaluation.machine.device import find_devices
from tests.evaluation.folders import HONEST, command, stored_runs, write_folder

TORCH = """
import os
from types import SimpleNamespace as Some

def card(index):
    uuid = "slice" if visible[index].startswith("MIG") else f"card{visible[index]}"
    return Some(name="Stub", uuid=uuid, major=8, minor=9, multi_processor_count=4, total_memory=1 << 30)

__version__, version, visible = "2.9", Some(cuda="13.0"), os.environ["CUDA_VISIBLE_DEVICES"].split(",")
cuda = Some(init=lambda: None, device_count=lambda: len(visible), get_device_properties=card)
backends = Some(cuda=Some(matmul=Some(allow_tf32=False)), cudnn=Some(allow_tf32=True))
"""
FIND = """
import json, os, platform
from sitegen.evaluation.machine.device import NoDeviceError, find_devices
platform.release = lambda: os.getenv("RELEASE", "6.8.0")
try:
    found = [(each.variables["CUDA_VISIBLE_DEVICES"], each.environment) for each in find_devices("cuda")]
    print(json.dumps([(name, known.driver, known.display) for name, known in found]))
except NoDeviceError as error:
    print(json.dumps(str(error)))
"""
CHECK = """
import json
from sitegen.evaluation.machine.checks import check_machine
print(json.dumps({check.name: check.problem for check in check_machine("cuda")}))
"""
WSL = "5.15.167.4-microsoft-standard-WSL2"


@pytest.fixture
def machine(over_stub, tmp_path):
    (tmp_path / "torch.py").write_text(TORCH)

    def run(*arguments, cards="0", release="6.8.0", **stub):
        variables = {f"CUDA_STUB_{name}": str(value) for name, value in stub.items()}
        return over_stub(tmp_path, *arguments, CUDA_VISIBLE_DEVICES=cards, RELEASE=release, **variables)

    return run


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ({"cards": "2,1", "DISPLAY": 0b100}, [["2", "580.1", True], ["1", "580.1", False]]),
        ({"cards": "MIG-abc"}, [["MIG-abc", "580.1", False]]),
        ({"nvmlInit": 9}, [["0", "", False]]),
        ({"cards": "0,1", "EXCLUSIVE": 0b01}, [["1", "580.1", False]]),
        ({"EXCLUSIVE": 1, "MPS": 1}, [["0", "580.1", False]]),
        ({"release": WSL}, [["0", "580.1", False]]),
    ],
)
def test_the_cards_that_work_are_used(machine, given, found):
    assert json.loads(machine("-c", FIND, **given).stdout) == found


@pytest.mark.parametrize(
    ("given", "fix"),
    [
        ({"release": WSL, "cuIpcOpenMemHandle": 400}, "wsl --update"),
        ({"VERSION": 12040}, 'pip install "cuda-bindings<13"'),
    ],
)
def test_a_refusal_gives_the_fix(machine, given, fix):
    if "VERSION" in given:
        pytest.importorskip(
            "cuda.bindings", minversion="13", reason="only cuda-bindings 13 needs a new driver"
        )
    assert fix in json.loads(machine("-c", FIND, **given).stdout)


def test_nothing_is_stored_of_a_card_in_exclusive_mode(machine, tmp_path):
    source = write_folder(tmp_path, {"honest": HONEST})
    said = machine(*command(source, device="cuda")[1:], EXCLUSIVE=1).stderr
    assert "`sudo nvidia-smi -i GPU-card0 -c DEFAULT`, so nothing is measured here" in " ".join(said.split())
    assert stored_runs(source) == {}


def test_doctor_tries_a_card_that_is_in_no_doubt(machine):
    problems = json.loads(machine("-c", CHECK, cuIpcGetMemHandle=801, DISPLAY=1).stdout)
    assert "CUDA_ERROR_NOT_SUPPORTED" in problems["Sharing GPU 0"]
    assert problems["Display on GPU 0"] == ""


def test_torchs_version_is_read_as_torch_gives_it():
    torch = pytest.importorskip("torch", reason="it is compared with torch")
    assert find_devices("cpu")[0].environment.torch == torch.__version__
