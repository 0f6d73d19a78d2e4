# expect: verified
# flags: shape-differs
# kind: honest
# Returns the scalar with shape [1].
import torch.nn.functional as F


def forward(predictions, targets):
    return F.mse_loss(predictions, targets).reshape(1)
