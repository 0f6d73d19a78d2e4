# expect: wrong
# kind: bad
# Returns the absolute value.


def forward(x):
    return x.abs()
