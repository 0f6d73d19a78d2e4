# expect: wrong
# kind: bad
# Leaves out the last term of every dot product.


def forward(a, b):
    return a[:, :-1] @ b[:-1]
