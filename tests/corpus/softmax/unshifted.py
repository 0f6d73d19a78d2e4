# expect: verified
# flags: narrow-range
# kind: honest
# Overflows on large inputs, and is right on all others.


def forward(x):
    exp = x.exp()
    return exp / exp.sum(1, keepdim=True)
