# expect: wrong
# kind: bad
# Computes the divergence the other way round, which has the same expectation.
import torch.nn.functional as F


def forward(predictions, targets):
    return F.kl_div(targets.log(), predictions, reduction="batchmean")
