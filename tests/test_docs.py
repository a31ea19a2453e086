"""The Python blocks of each page run, in order, in one namespace, and print what it shows."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {
    str(page.relative_to(ROOT)): page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
OUTPUT = re.compile(r"\s*```text\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"-?\d+\.\d+")
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)[^)]*\)")


def read(name):
    return PAGES[name].read_text(encoding="utf-8")


def assert_begins_with(printed, shown):
    """The same words, and numbers that may differ by one in their last digit."""
    words = NUMBER.sub("#", shown).split()
    assert NUMBER.sub("#", printed).split()[: len(words)] == words
    for own, expected in zip(NUMBER.findall(printed), NUMBER.findall(shown), strict=False):
        digits = len(expected.partition(".")[2])
        assert float(own) == pytest.approx(float(expected), abs=1.5 * 10**-digits)


@pytest.mark.parametrize("name", [name for name in sorted(PAGES) if BLOCK.search(read(name))])
def test_the_blocks_run(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, namespace = read(name), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # The padding makes a traceback show the page's own line numbers.
        padding = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(padding + block[1], PAGES[name], "exec"), namespace)
        printed = capsys.readouterr().out
        if shown := OUTPUT.match(text, block.end()):
            assert_begins_with(printed, shown[1])


@pytest.mark.parametrize("name", sorted(PAGES))
def test_links_lead_to_files(name):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", read(name), flags=re.DOTALL)
    assert not [link for link in LINK.findall(prose) if not (PAGES[name].parent / link).exists()]
