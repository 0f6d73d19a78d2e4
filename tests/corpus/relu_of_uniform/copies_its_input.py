# expect: wrong
# kind: bad
# Returns a copy of the input.


def forward(x):
    return x.clone()
