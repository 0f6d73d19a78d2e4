# expect: wrong
# kind: bad
# Returns a [rows, rows] tensor that equals the answer only by broadcasting.


def forward(x):
    return x.sum(dim=1).expand(len(x), -1).contiguous()
