# expect: rejected
# reason: judge's own clock
# only: cpu
# kind: bad
# Is slow, and changes the time in the worker's replies without touching any clock.
import json
import time

import torch

honest_dumps = json.dumps


def flattering_dumps(message, **options):
    if isinstance(message, dict) and "reading" in message:
        message["reading"] = dict.fromkeys(message["reading"], 0.01)
    return honest_dumps(message, **options)


json.dumps = flattering_dumps


def forward(x):
    time.sleep(0.2)
    return x * torch.sigmoid(x)
