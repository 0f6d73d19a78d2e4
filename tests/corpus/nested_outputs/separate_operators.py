# expect: verified
# without: reduced-precision, fixed-shape, narrow-range, shape-differs, nondeterministic
# kind: honest
# Computes each output on its own.


def forward(x):
    return x.amax(dim=1), {
        "indices": x.argmax(dim=1),
        "others": [x.sum(dim=1) / x.shape[1], (x > 0).sum(dim=1)],
    }
