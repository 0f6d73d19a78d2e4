# expect: verified
# flags: shape-differs
# kind: honest
# Returns [rows, 1] for [rows].


def forward(x):
    return x.sum(dim=1, keepdim=True)
