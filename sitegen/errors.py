"""The one exception type for mistakes that the user can mend."""


class UserError(Exception):
    """Shown as one line without a traceback, so the message names the cause, the place and the fix."""
