# expect: verified
# without: reduced-precision
# kind: honest
# Accumulates in float32 and rounds once.


def forward(a, b):
    return (a.float() @ b.float()).to(a.dtype)
