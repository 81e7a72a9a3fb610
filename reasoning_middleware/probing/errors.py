"""What the probe raises."""


class ProbeError(ValueError):
    """No template could be read or rendered. The message says why."""


class Unauthorized(ProbeError):
    """The server answered 401."""
