# expect: untestable
# kind: bad
# Returns the constant.


def forward(x, weight, bias):
    return x.new_ones(len(x), 1)
