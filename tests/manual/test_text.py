"""What the manual and the help show must exist."""

import re

import pytest

from covote.cli.overview import COMMANDS, overview
from tests.manual.reader import ROOT, blocks, commands, leaves

PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


def parse(words):
    found = leaves(words[0])
    [path] = (path for path in found if tuple(words[: len(path)]) == path)
    return found[path].make_context(path[-1], words[len(path) :])


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_examples_that_parse(name):
    [listed] = (words for words, _ in commands(overview()) if words[0] == name)
    assert parse(listed)
    for path, command in leaves(name).items():
        examples = [words for words, _ in commands(command.help) if parse(words)]
        assert list(path) in [words[: len(path)] for words in examples]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for _, block in blocks(PAGES[page]):
        assert all(parse(words) for words, _ in commands(block))
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", PAGES[target])
            assert anchor in [
                re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
            ]
