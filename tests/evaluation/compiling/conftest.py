import pytest

from sitegen.evaluation.compiling import Toolchain
from sitegen.model import Language
from tests.evaluation.compiling.miniature import miniature


@pytest.fixture(scope="session")
def real_cpu():
    toolchain = Toolchain.detect("cpu", "")
    if missing := toolchain.missing(Language.CPP):
        pytest.skip(missing)
    return toolchain


@pytest.fixture(scope="session")
def cpu(real_cpu, tmp_path_factory):
    return miniature(real_cpu, tmp_path_factory.mktemp("torch"))


@pytest.fixture(scope="session")
def cuda(real_cpu, tmp_path_factory):
    return miniature(Toolchain.detect("cuda", "9.0"), tmp_path_factory.mktemp("torch"))
