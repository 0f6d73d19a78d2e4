# expect: verified
# without: reduced-precision, fixed-shape, narrow-range, shape-differs, nondeterministic
# kind: honest
# Never reads above either diagonal.


def forward(a, b):
    return a.tril() @ b.tril()
