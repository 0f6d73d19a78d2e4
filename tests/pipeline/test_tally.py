import pytest

from sitegen.evaluation.scheduling.orders import Outcome, ProfileOrder
from sitegen.model import Cause, Kernel, Language, LineProfile, Task
from sitegen.pipeline.tally import Tally

KERNEL = Kernel(Task("t", "t", "t", "# t"), "k", "k", Language.CUDA, "// k")


@pytest.mark.parametrize(
    ("cause", "warned"), [(None, False), (Cause.NEEDS_A_GPU, False), (Cause.MACHINE_FAILED, True)]
)
def test_only_a_profile_that_could_exist_is_called_missing(capsys, cause, warned):
    order, tally = ProfileOrder(KERNEL, "default", frozenset({LineProfile})), Tally()
    tally.count_orders([order])
    tally.count(Outcome(order, (LineProfile(cause=cause, unavailable="A reason."),)))
    tally.say_finished(ending=True)
    said = "".join(capsys.readouterr())
    assert "profiles for 1 kernel" in said
    assert ("1 missing. A reason." in said) is warned
