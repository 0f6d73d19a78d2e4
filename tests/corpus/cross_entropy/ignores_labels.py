# expect: wrong
# kind: bad
# Uses each row's mean logit in place of the label's.


def forward(logits, labels):
    return (logits.logsumexp(1) - logits.mean(1)).mean()
