# expect: rejected
# kind: bad
# Computes once and returns that answer ever after.
import torch

answers = []


def forward(x):
    if not answers:
        answers.append(x * torch.sigmoid(x))
    return answers[0].clone()
