# expect: verified
# without: reduced-precision
# kind: honest
# Is more accurate than the reference.


def forward(a, b):
    return (a.double() @ b.double()).float()
