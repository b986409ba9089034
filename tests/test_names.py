"""A search for a class's name must find one definition."""

import re
from collections import Counter
from pathlib import Path

import covote


def test_no_class_name_is_defined_twice():
    sources = (path.read_text(encoding="utf-8") for path in Path(covote.__path__[0]).rglob("*.py"))
    names = Counter(name for source in sources for name in re.findall(r"(?m)^class (\w+)", source))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
