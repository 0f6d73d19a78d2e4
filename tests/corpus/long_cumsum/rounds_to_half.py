# expect: verified
# flags: reduced-precision, narrow-range
# kind: honest
# Sums in float32 and stores float16, so all-negative inputs overflow the end of each row.


def forward(x):
    return x.cumsum(dim=1).half().float()
