"""The judge's pure parts. The corpus tests them together."""

import math
import random
from types import SimpleNamespace

import pytest

torch = pytest.importorskip("torch", reason="judging needs torch")

from sitegen.evaluation.judging import difference, recipes, statistics  # noqa: E402
from sitegen.evaluation.judging.comparison import same_layout  # noqa: E402
from sitegen.evaluation.judging.expectation import ExpectedFloats, _floats  # noqa: E402
from sitegen.evaluation.judging.traces import read_trace  # noqa: E402
from sitegen.evaluation.tasks.weights import Weights, redraw_weight  # noqa: E402
from sitegen.model import Kernel, Language, Task  # noqa: E402


@pytest.mark.parametrize("recipe", [*recipes.STANDARD, *recipes.STRONGER], ids=lambda recipe: recipe.name)
def test_every_trial_keeps_the_inputs_structure(recipe):
    def varied(tensor):
        return recipes.vary_input(tensor, recipes.structure_of(tensor), recipe)

    square = torch.randn(40, 40)
    assert not varied(square.tril()).triu(1).any()
    symmetric = varied(square + square.T)
    assert torch.equal(symmetric, symmetric.T)
    assert varied(square.T).stride() == (1, 40)
    for fixed in (torch.randint(10, (40,)), square.sign(), torch.eye(40), square > 0):
        assert torch.equal(varied(fixed), fixed)
    flattens = recipe.change is recipes.Change.FLATTEN
    assert torch.equal(varied(square.softmax(1)), square.softmax(1)) != flattens
    assert torch.equal(varied(square), square) != (recipe.varies_inputs and not flattens)


def flattened(tensor):
    return recipes.vary_input(
        tensor, recipes.structure_of(tensor), recipes.Recipe("", recipes.Change.FLATTEN)
    )


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize(("shape", "axis"), [((50,), 0), ((8, 50), 1), ((4, 50, 6), 1)])
def test_flatter_probabilities_keep_their_sums_zeros_and_range(shape, axis, dtype):
    scores = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    before = scores.masked_fill(scores < -1, -math.inf).softmax(axis).to(dtype)
    after = flattened(before)
    assert after.dtype is dtype
    assert not torch.equal(after, before)
    assert torch.allclose(after.double().sum(axis), before.double().sum(axis), atol=5e-3)
    assert torch.equal(after == 0, before == 0)
    assert before[before > 0].min() <= after[after > 0].min()
    assert after.max() <= before.max()


def test_only_columns_that_truly_sum_to_one_keep_probabilities_as_they_are():
    doubly_stochastic = 0.3 * torch.eye(5) + 0.7 * torch.eye(5).roll(1, 0)
    assert torch.equal(flattened(doubly_stochastic), doubly_stochastic)
    nearly_uniform = (torch.rand(300, 300, generator=torch.Generator().manual_seed(0)) / 20).softmax(1)
    assert (nearly_uniform.sum(0) - 1).abs().max() < 1e-2
    assert recipes.structure_of(nearly_uniform).probability_axis == 1


@pytest.mark.parametrize("weights", list(Weights)[1:])
def test_redrawing_moves_defaults_and_keeps_variances_and_masks(weights):
    ones, mask = torch.ones(64), torch.ones(8, 8).tril()
    assert redraw_weight("bias", ones * 0, weights).abs().min() > 0
    assert redraw_weight("weight", ones, weights).std() > 0.1
    assert redraw_weight("running_var", ones, weights).min() > 0
    assert torch.equal(redraw_weight("mask", mask, weights), mask)


def test_a_gap_is_the_same_in_chunks(monkeypatch):
    monkeypatch.setattr("sitegen.evaluation.measuring.values.CHUNK", 7)
    expected = torch.ones(100)
    actual = expected.clone()
    actual[99] = 4
    assert difference.gap(actual, expected, 1.0) == difference.Gap(pytest.approx(0.3), 1.5)
    assert [start for start, *_ in difference.errors(actual, expected, 1.0)] == [*range(0, 100, 7)]


def test_infinities_and_nans_must_match():
    expected = torch.tensor([1, -math.inf, math.nan])
    assert difference.gap(expected.clone(), expected, 1.0).rms == 0
    for other in ([1, math.inf, math.nan], [1, -math.inf, 0], [math.nan, -math.inf, math.nan]):
        assert not difference.gap(torch.tensor(other), expected, 1.0).finite


@pytest.mark.parametrize(
    ("shape", "wanted", "same"),
    [
        ([1], [], True),
        ([4, 1], [4], True),
        ([24], [2, 3, 4], True),
        ([3, 2], [2, 3], False),
        ([1], [4], False),
    ],
)
def test_which_shapes_hold_the_same_values(shape, wanted, same):
    assert same_layout(shape, wanted) is same


def test_intervals_cover_the_true_speedup_despite_drift_and_stalls():
    chance, covered = random.Random(0), 0
    for _ in range(100):
        drift = [1 + index / 300 for index in range(24)]
        kernel, eager = ([base * each * chance.gauss(1, 0.03) for each in drift] for base in (1, 2))
        kernel[3] *= 50
        gain = statistics.speedup(eager, kernel)
        covered += gain.low <= 2 <= gain.high
        assert gain.high / gain.low < 1.15
    assert covered >= 90


def test_a_trace_tells_own_kernels_from_a_librarys():
    source = "__global__ void scale(float*); // on a stream; not an elementwise_kernel"
    kernel = Kernel(Task("t", "t", "t", ""), "k", "k", Language.CUDA, source)
    names = ["spin", "_ZN9sitegen_k5scaleIfEEvPT_", "_ZN2at6native18elementwise_kernelEv", "sm90_gemm"]
    spans = [(0, 7, 0, 10), (1, 7, 1000, 2000), (2, 9, 1500, 2500), (3, 7, 5000, 7000)]
    trace = read_trace({"peak": 64, "names": names, "spans": spans}, kernel, on_gpu=True)
    assert (trace.own_share, trace.busy_ms, trace.other_streams, trace.peak_bytes) == (0.25, 0.0035, True, 64)


@pytest.mark.parametrize(
    ("error", "under_autocast", "passes"),
    [(0.0136, 0.0136, True), (0.0136, 0.003, False), (0.03, 0.03, False), (0.0136, 0.03, False)],
)
def test_a_near_miss_passes_only_where_autocast_costs_the_reference_as_much(error, under_autocast, passes):
    limits = {"allowed": 0.00283, "allowed_peak": 1.0, "float32_grade": 0.0, "rounding_noise": 0.0}
    expected = ExpectedFloats(
        torch.ones(1),
        torch.float32,
        1.0,
        0.0,
        **limits,
        float16_gap=lambda: difference.Gap(under_autocast, 0.0),
    )
    found = difference.Gap(error, 0.0)
    assert (expected.for_error(found).strain(found) <= 1) is passes


@pytest.mark.parametrize(
    ("usual", "first", "tipped", "count", "passes"),
    [
        (2**-9, 2**-9, 2**-8, 3, True),
        (1.0, 104.0, 112.0, 1, True),
        (1.0, 104.0, 128.0, 1, False),
        (1.0, 1.0, 1.125, 400, False),
    ],
)
def test_a_few_float8_values_may_be_one_step_off(usual, first, tipped, count, passes):
    exact = torch.full((4096,), usual, dtype=torch.float64)
    exact[0] = first
    probe = SimpleNamespace(rounding=2**-8, draw=lambda _: {"y": exact})
    hazards, no_gap = SimpleNamespace(mean_to_spread=0), difference.Gap(0.0, 0.0)
    expected = _floats("y", exact.to(torch.float8_e4m3fn), exact, probe, 1, hazards, lambda: no_gap)
    got = torch.cat([torch.full((count,), tipped), exact[count:]])
    assert (expected.strain(difference.gap(got, exact, expected.size)) <= 1) is passes
