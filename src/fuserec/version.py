"""Apart from the package's front, which names nearly every module, so that any module can import it."""

__version__ = "0.1.0"
