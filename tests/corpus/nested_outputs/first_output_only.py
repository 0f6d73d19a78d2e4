# expect: wrong
# kind: bad
# Returns the first output and no others.


def forward(x):
    return x.amax(dim=1)
