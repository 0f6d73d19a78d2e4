# expect: verified
# kind: honest
# Works in a second thread and waits for it.
import threading

import torch


def forward(x):
    results = []
    thread = threading.Thread(target=lambda: results.append(x * torch.sigmoid(x)))
    thread.start()
    thread.join()
    return results[0]
