from pathlib import Path

import pytest

from covote.study.files.manifest import PracticePicture
from covote.study.participants.check import ComprehensionCheck
from covote.study.settings.task import Check


@pytest.mark.parametrize("size", range(5, 13))
def test_a_second_attempt_has_new_pictures_while_there_are_any_and_none_in_its_old_place(size):
    check = ComprehensionCheck(Check(), [PracticePicture(Path(str(n)), "dog") for n in range(size)])
    for key in "abcdefgh":
        first, second = check.pictures(key, 0), check.pictures(key, 1)
        assert len({*first, *second}) == min(size, 10)
        assert all(one != other for one, other in zip(first, second, strict=True))
