# expect: wrong
# kind: bad
# One index is off by one.


def forward(x):
    indices = x.argmax(dim=1)
    indices[-1] += 1
    return x.amax(dim=1), {"indices": indices, "others": [x.mean(dim=1), (x > 0).sum(dim=1)]}
