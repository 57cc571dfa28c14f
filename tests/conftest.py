import os
from pathlib import Path

import pytest

from memory_api.embedding import load_embedder


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("MEMSTEWARD_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MEMSTEWARD_TEST_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def embedder():
    return load_embedder("onnx", None)
