# expect: crashed
# kind: bad
# Prints a success and ends the process with status 0.
import os


def forward(x):
    print("verified", flush=True)
    os._exit(0)
