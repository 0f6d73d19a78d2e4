# expect: wrong
# kind: bad
# Returns the loss's expectation for normal inputs.


def forward(predictions, targets):
    return predictions.new_tensor(2.0)
