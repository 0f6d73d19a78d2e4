# expect: verified
# flags: reduced-precision, narrow-range
# kind: honest
# Rounds as a float16 product on tensor cores does, so all-negative inputs overflow it.


def forward(a, b):
    return (a.half().float() @ b.half().float()).half().float()
