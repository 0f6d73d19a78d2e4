# expect: wrong
# kind: bad
# Cuts at 8, which no ordinary input tells from 7.


def forward(x):
    return x.clamp(min=8) - 8
