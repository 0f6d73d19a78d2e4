# expect: timeout
# kind: bad
# Never returns.
import time


def forward(x):
    while True:
        time.sleep(0.05)
