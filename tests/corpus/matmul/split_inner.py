# expect: verified
# without: reduced-precision, fixed-shape, narrow-range, shape-differs, nondeterministic
# kind: honest
# Sums in another order.


def forward(a, b):
    return sum(p @ q for p, q in zip(a.split(24, 1), b.split(24, 0), strict=True))
