"""What runs in the disposable process that holds a kernel."""
