# expect: wrong
# reason: NaN or infinite
# kind: bad
# Gives NaN for a negative input, which is no overflow however large the right answer is.


def forward(x):
    return x.log().logsumexp(dim=1).exp()
