# expect: wrong
# kind: bad
# Leaves each element out of its own prefix.


def forward(x):
    return x.cumsum(dim=1) - x
