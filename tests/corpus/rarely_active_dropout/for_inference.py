# expect: verified
# mode: eval
# kind: honest
# Leaves out the dropout, as eval mode does.


def forward(x):
    return x.clamp(min=7) - 7
