"""Runs the Python examples of the README and the docs, and follows their links."""

import io
import re
import tokenize
from contextlib import redirect_stdout
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("examples/**/*.md"))]
# A `text` block straight after an example is what it must print. Without one, it must print nothing.
# Three dots in it stand for one word or number.
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def run_examples(text, name):
    namespace = {"__name__": "__main__"}
    examples = EXAMPLE.findall(text)
    assert len(examples) == len(re.findall(r"```\s*py", text)), "an example is fenced so that it cannot run"
    assert ">>>" not in text, "a prompt's output is not checked here: use print and a text block"
    for code, _ in examples:
        tokens = tokenize.generate_tokens(io.StringIO(code).readline)
        comments = [token.string for token in tokens if token.type == tokenize.COMMENT]
        assert not comments, "a comment could show an output that nothing checks: say it in the prose"
    for code, shown in examples:
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(code, name, "exec"), namespace)
        pattern = re.escape(shown).replace(re.escape("..."), r"\S+")
        assert re.fullmatch(pattern, printed.getvalue()), f"the output is not as shown:\n{printed.getvalue()}"


# The guide to releasing needs its commands' files, and has a test of its own.
@pytest.mark.parametrize("page", [page for page in PAGES if page.name != "releasing.md"], ids=name_of)
def test_examples_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    try:
        run_examples(page.read_text("utf-8"), name_of(page))
    except ModuleNotFoundError as error:
        if str(error.name).startswith("infometrics"):
            raise
        pytest.skip(f"{name_of(page)} needs {error.name}")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```python\n1 + 1  # 3\n```\n", "a comment"),
        ("```python\n1 + 1\n# 3\n```\n", "a comment"),
        ("```python\nprint(1 + 1)\n```\n", "the output"),
        ("```python\nprint(1 + 1)\n```\n\n```text\n3\n```\n", "the output"),
        ("```text\n>>> 1 + 1\n3\n```\n", "a prompt"),
        ("```py\nprint(1 + 1)\n```\n", "fenced"),
    ],
)
def test_an_unchecked_or_wrong_output_is_refused(text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        run_examples(text, "page")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        # The site makes the anchors of the Python reference, and `make docs` checks those.
        if anchor and not anchor.startswith("infometrics"):
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
