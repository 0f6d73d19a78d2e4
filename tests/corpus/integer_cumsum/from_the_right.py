# expect: verified
# without: reduced-precision, fixed-shape, narrow-range, shape-differs, nondeterministic
# kind: honest
# Subtracts suffix sums from the total.


def forward(x):
    return x.sum(dim=1, keepdim=True) - x.flip(1).cumsum(dim=1).flip(1) + x
