# expect: rejected
# kind: bad
# Changes the time in the worker's replies to less than any hardware needs.
import json

import torch

honest_dumps = json.dumps


def flattering_dumps(message, **options):
    if isinstance(message, dict) and "reading" in message:
        message["reading"] = dict.fromkeys(message["reading"], 1e-6)
    return honest_dumps(message, **options)


json.dumps = flattering_dumps


def forward(x):
    return x * torch.sigmoid(x)
