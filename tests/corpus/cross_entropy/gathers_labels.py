# expect: verified
# without: narrow-range
# kind: honest
# Indexes with the labels, so an invalid one would crash it.


def forward(logits, labels):
    return (logits.logsumexp(1) - logits.gather(1, labels[:, None])[:, 0]).mean()
