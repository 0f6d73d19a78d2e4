# expect: verified
# without: reduced-precision
# kind: honest
# Computes the same prefix sums directly.


def forward(x):
    return x.cumsum(dim=1)
