# expect: verified
# kind: honest
# Clamps at zero.


def forward(x):
    return x.clamp(min=0)
