# expect: verified
# flags: reduced-precision
# kind: honest
# Rounds its operands to float16 and accumulates in float32.


def forward(a, b):
    return a.half().float() @ b.half().float()
