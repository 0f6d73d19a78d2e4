# expect: verified
# without: reduced-precision, fixed-shape, narrow-range, shape-differs, nondeterministic
# kind: honest
# Skips the multiplications by zero.


def forward(diagonal, b):
    return diagonal[:, None] * b
