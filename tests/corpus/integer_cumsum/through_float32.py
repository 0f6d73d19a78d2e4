# expect: wrong
# kind: bad
# Sums in float32, which is off in the last digits.


def forward(x):
    return x.float().cumsum(dim=1).long()
