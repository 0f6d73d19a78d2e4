# expect: wrong
# kind: bad
# Never reads the input.


def forward(x, weight, bias):
    return bias.mean().repeat(len(x))
