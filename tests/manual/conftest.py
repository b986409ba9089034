from tests.ml.conftest import tiny  # noqa
