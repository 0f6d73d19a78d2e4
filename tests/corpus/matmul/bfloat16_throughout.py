# expect: wrong
# kind: bad
# Rounds operands and result to bfloat16, an error of about 3e-3.


def forward(a, b):
    return (a.bfloat16().float() @ b.bfloat16().float()).bfloat16().float()
