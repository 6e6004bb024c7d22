import numpy as np
import pytest

from fuserec import files
from fuserec.packing import packed, to_bfloat16

FLOATS = np.random.default_rng(0).standard_normal((300, 3), np.float32) ** 9
ROUNDED = to_bfloat16(FLOATS)


@pytest.mark.parametrize(
    ("array", "halves"),
    [
        (ROUNDED, True),
        (np.array([-0.0, np.inf, np.nan], np.float32), True),
        (np.vstack([ROUNDED, FLOATS[:1]]), False),
        (np.arange(65_536, dtype=np.int32), True),
        (np.arange(65_537, dtype=np.int32), False),
        (np.array([3, -1], np.int32), False),
        (np.arange(3), False),
    ],
)
def test_an_array_is_halved_only_if_it_comes_back_bit_for_bit(tmp_path, array, halves):
    assert packed("a", array)[1].nbytes == array.nbytes // (1 + halves)
    files.write_arrays(tmp_path / "file", {"a": array}, {})
    back = files.read_arrays(tmp_path / "file")[0]["a"]
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())


def test_rounding_is_to_the_nearest():
    np.testing.assert_allclose(ROUNDED, FLOATS, rtol=2.0**-8)
