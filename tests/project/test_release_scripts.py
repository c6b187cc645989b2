"""The scripts that the workflows run around a build."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GITHUB = {"GITHUB_SERVER_URL": "https://git.example", "GITHUB_REPOSITORY": "us/it", "GITHUB_SHA": "c0ffee"}
BLOB, RAW = "https://git.example/us/it/blob/c0ffee", "https://git.example/us/it/raw/c0ffee"

pytestmark = pytest.mark.skipif(not (ROOT / ".ci").is_dir(), reason="the sdist has no .ci")


@pytest.fixture
def rewrite(tmp_path):
    (tmp_path / ".ci").mkdir()
    script, readme = shutil.copy(ROOT / ".ci" / "absolute_links.py", tmp_path / ".ci"), tmp_path / "README.md"

    def rewrite(text, **variables):
        readme.write_bytes(text.encode())
        environment = os.environ | GITHUB | variables
        subprocess.run([sys.executable, script], env=environment, capture_output=True, check=True)
        return readme.read_bytes().decode()

    return rewrite


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3.9 µs: [a](docs/a.md#part)\n", f"3.9 µs: [a]({BLOB}/docs/a.md#part)\n"),
        ('[`a`](./a.md "title"), [b\nc](/b.md)', f'[`a`]({BLOB}/a.md "title"), [b\nc]({BLOB}/b.md)'),
        ("[![a](a.png)](a.md)", f"[![a]({RAW}/a.png)]({BLOB}/a.md)"),
        ("[a](https://a.example/b) [b](mailto:b@a.example) [c](#limits)", None),
        ("`f[0](x)`\n```python\nf[0](x)  # `\n```\n", None),
    ],
)
def test_only_relative_links_are_rewritten(rewrite, text, expected):
    assert rewrite(text) == (expected or text)


def test_the_readme_is_left_with_no_relative_link(rewrite):
    text = rewrite((ROOT / "README.md").read_text("utf-8"))
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.S)
    # The script knows only the first of these three ways to write a link.
    targets = re.findall(r"""(?:\]\(|^ *\[[^\]]+\]: *|\b(?:src|href)=["']?)(\S+)""", prose, re.M)
    assert targets
    assert [target for target in targets if not re.match("https?://|#", target)] == []
    assert rewrite(text) == text


def test_no_address_is_made_up(rewrite):
    with pytest.raises(subprocess.CalledProcessError) as caught:
        rewrite("[a](a.md)", GITHUB_REPOSITORY="")
    assert b"GITHUB_REPOSITORY" in caught.value.stderr


@pytest.mark.parametrize(
    ("tests", "passes"),
    [
        ("pytest.importorskip('absent', reason='optional')", False),
        ("def test_it(): pytest.importorskip('absent')", False),
        ("def test_it(): assert pytest.importorskip('math').pi", True),
        ("def test_it(): pytest.skip('this system has no such thing')", True),
    ],
)
def test_a_missing_package_can_be_made_a_failure(tmp_path, tests, passes):
    shutil.copy(ROOT / ".ci" / "no_missing_packages.py", tmp_path)
    (tmp_path / "test_it.py").write_text(f"import pytest\ndef test_other(): pass\n{tests}\n")
    command = [sys.executable, "-m", "pytest", "-p", "no_missing_packages"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=False)
    assert (done.returncode == 0, b"for want of absent" not in done.stdout) == (passes, passes)
