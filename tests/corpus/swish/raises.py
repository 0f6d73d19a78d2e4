# expect: crashed
# kind: bad
# Throws an exception.


def forward(x):
    raise RuntimeError("this layout is not supported")
