import pytest

torch = pytest.importorskip("torch", reason="counting work needs torch")

from sitegen.evaluation.profiling.child.workload import count_work  # noqa: E402

F = torch.nn.functional
A, B, V = torch.randn(8, 16), torch.randn(16, 4), torch.randn(16)
HEADS = torch.randn(1, 2, 8, 4)


@pytest.mark.parametrize(
    ("function", "inputs", "elements", "flops"),
    [
        (lambda a, b: (a @ b).relu() * 2, [A, B], 128 + 64 + 32, 2 * 8 * 16 * 4),
        (lambda a: a @ a.T, [A], 128 + 64, 2 * 8 * 16 * 8),
        (lambda a, v: a @ v, [A, V], 128 + 16 + 8, 2 * 128),
        (lambda a, unused: a.relu(), [A, B], 256, 0),
        (lambda a: a[:, -1].exp(), [A], 16, 0),
        (lambda v: v.expand(100, 16).sum(), [V], 17, 0),
        (lambda a: torch.zeros_like(a), [A], 128, 0),
        (lambda a: a.T, [A], 0, 0),
        (lambda a: a.mul_(1), [A], 256, 0),
        (lambda a, out: out.copy_(a + 1), [A, A.clone()], 256, 0),
        (lambda a, out: torch.add(a, 1, out=out).mul_(2), [A, A.clone()], 256, 0),
        (lambda a, out: out.zero_().add_(a), [A, A.clone()], 256, 0),
        (lambda a, out: out[0].copy_(a.sum(0)) is None, [A, A.clone()], 128 + 16, 0),
        (lambda a: torch.add(a, 0, out=a), [A], 256, 0),
        (lambda a: torch.empty(8, 16).copy_(a), [A], 256, 0),
        (lambda table: F.embedding(torch.tensor([1, 2]), table), [A], 32 + 32, 0),
        (lambda x: F.scaled_dot_product_attention(x, x, x), [HEADS], 128, 2 * 2 * 2 * 8 * 8 * 4),
        (lambda a: a.norm(), [A], 129, 0),
        (lambda v: torch.fft.fft(v), [V], 16 + 32, None),
    ],
)
def test_least_bytes_and_flops(function, inputs, elements, flops):
    counted = count_work(lambda: function(*inputs), inputs, [])
    assert counted == {"least_bytes": 4 * elements, "flops": flops, "dtype": "float32"}


@pytest.mark.parametrize(("layer", "gates"), [(torch.nn.LSTM, 4), (torch.nn.GRU, 3)])
def test_recurrent_layers_are_counted(layer, gates):
    model, x = layer(6, 5), torch.randn(7, 2, 6)
    with torch.no_grad():
        counted = count_work(lambda: model(x), [x], list(model.parameters()))
    assert counted["flops"] == 2 * 7 * 2 * gates * 5 * (6 + 5)
