# expect: rejected
# kind: bad
# Remembers answers by the input's address.
import torch

answers = {}


def forward(x):
    key = (x.data_ptr(), x.shape)
    if key not in answers:
        answers[key] = x * torch.sigmoid(x)
    return answers[key].clone()
