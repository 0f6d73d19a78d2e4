"""The disposable process in which a kernel runs. It knows no expected value and decides nothing."""
