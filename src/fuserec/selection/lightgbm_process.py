"""A program that learns trees: arrays come on standard input, and LightGBM's JSON goes to standard output.

On macOS, LightGBM and torch each bring an OpenMP, and the two crash in one process. So this runs in its own.
"""

import io
import json
import sys

import numpy as np

# LightGBM would spend a second importing these, and needs none of them.
_OPTIONAL = "pandas", "sklearn", "matplotlib", "pyarrow", "dask", "polars"


def main() -> None:
    sys.modules.update(dict.fromkeys(_OPTIONAL))  # type: ignore[arg-type]
    import lightgbm

    settings = json.loads(sys.argv[1])
    arrays = np.load(io.BytesIO(sys.stdin.buffer.read()))
    examples = lightgbm.Dataset(
        arrays["features"], arrays["hits"], init_score=arrays["scores"], params=settings
    )
    trees = lightgbm.train(settings, examples).dump_model()["tree_info"]
    json.dump([tree["tree_structure"] for tree in trees], sys.stdout)


if __name__ == "__main__":
    main()
