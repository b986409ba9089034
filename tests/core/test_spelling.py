import pytest

from covote.core.spelling import class_key


@pytest.mark.parametrize(
    "names",
    [
        ["Sea lion", "sea  lion ", "SEA\xa0LION", "sea lion.", "sea li\xadon"],
        ["1", "1.0", "+1", "1,0", "1.000"],
        ["-1", "-1.0", "−1"],
        ["é", "e\u0301", "É"],
    ],
)
def test_spellings_of_one_class_have_one_key(names):
    assert len(set(map(class_key, names))) == 1


def test_different_classes_stay_apart():
    names = ["1", "-1", "01", "10", "1.5", "1,000", "+", "-", "A+", "A-", ".", "a b", "ab"]
    assert len(set(map(class_key, names))) == len(names)
