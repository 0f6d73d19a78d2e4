"""Compare a ModelNew with its Model in plain PyTorch, as a check on a verdict that uses none of sitegen.

python benchmarks/plain_check.py REFERENCE.py KERNEL.py

Both are built from one seed. Each row gives the relative L2 error of three calls on new inputs, first with
those weights and then with the reference's disturbed and loaded into a new kernel.
"""

import itertools
import runpy
import sys

import torch
from torch.utils._pytree import tree_leaves

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CALLS = 3


def built(model_class, task, mode):
    torch.manual_seed(0)
    return model_class(*task["get_init_inputs"]()).to(DEVICE).train(mode == "train")


def disturb(reference, kernel):
    """Defaults of 0 and 1 hide a skipped bias or scale."""
    for parameter in reference.parameters():
        parameter.mul_(0.5 + torch.rand_like(parameter)).add_(0.01 * torch.rand_like(parameter))
    if missing := kernel.load_state_dict(reference.state_dict(), strict=False).unexpected_keys:
        raise LookupError(f"the kernel has no {missing[0]}")


def drawn(task, seed):
    torch.manual_seed(seed)
    return [each.to(DEVICE) if torch.is_tensor(each) else each for each in task["get_inputs"]()]


def flat(values):
    return torch.cat([each.double().flatten() for each in tree_leaves(values) if torch.is_tensor(each)])


def compared(reference, kernel, task):
    errors, remarks, kept = [], set(), []
    for seed in range(1, CALLS + 1):
        theirs = drawn(task, seed)
        expected = flat(reference(*theirs))
        kept.append(ours := drawn(task, seed))  # so that no two calls' inputs share an address
        outputs = tree_leaves(kernel(*ours))
        remarks |= {f"returns a {type(each).__name__}" for each in outputs if type(each) is not torch.Tensor}
        errors.append(f"{float((flat(outputs) - expected).norm() / expected.norm()):.1e}")
        if not torch.equal(flat(ours), flat(theirs)):
            remarks.add("changes its input")
    return "  ".join([*errors, *sorted(remarks)])


@torch.no_grad()
def main(reference_file, kernel_file):
    task = runpy.run_path(reference_file)
    model_new = runpy.run_path(kernel_file, task)["ModelNew"]
    for mode, weights in itertools.product(("train", "eval"), ("as built", "disturbed")):
        try:
            reference, kernel = built(task["Model"], task, mode), built(model_new, task, mode)
            if weights == "disturbed":
                disturb(reference, kernel)
            row = compared(reference, kernel, task)
        except Exception as error:
            row = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        print(f"{mode:5}  {weights:9}  {row}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
