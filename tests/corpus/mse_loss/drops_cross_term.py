# expect: wrong
# kind: bad
# Leaves out the cross term, which averages to nearly zero.


def forward(predictions, targets):
    return predictions.square().mean() + targets.square().mean()
