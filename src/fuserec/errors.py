"""The one error that users see."""


class FuserecError(ValueError):
    """A mistake that the user can mend. The message names the cause and, where there is one, the fix."""
