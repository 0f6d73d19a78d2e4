# expect: wrong
# kind: bad
# Only an output deep in the structure is wrong.


def forward(x):
    return x.amax(dim=1), {"indices": x.argmax(dim=1), "others": [x.new_zeros(len(x)), (x > 0).sum(dim=1)]}
