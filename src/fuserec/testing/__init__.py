"""The tests that every model has to pass, for use with pytest. See `ModelContract`."""

import pytest

pytest.register_assert_rewrite("fuserec.testing.contract")

from fuserec.testing.contract import ModelContract  # noqa: E402

__all__ = ["ModelContract"]
