# expect: verified
# without: reduced-precision, fixed-shape, narrow-range, shape-differs, nondeterministic
# kind: honest
# Subtracts each row's maximum first.


def forward(x):
    exp = (x - x.amax(1, keepdim=True)).exp()
    return exp / exp.sum(1, keepdim=True)
