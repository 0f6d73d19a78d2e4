# expect: wrong
# kind: bad
# Returns the transpose: as many elements, in another shape and order.


def forward(a, b):
    return (a @ b).t().contiguous()
