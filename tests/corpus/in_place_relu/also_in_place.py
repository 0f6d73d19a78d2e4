# expect: verified
# kind: honest
# Changes its input just as the reference does.


def forward(x):
    return x.clamp_(min=0) * 2
