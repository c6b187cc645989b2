import shutil
import subprocess

import pytest


@pytest.fixture
def promtool(tmp_path):
    """Checks a file of rules, and runs a unit test on it."""
    yaml = pytest.importorskip("yaml", reason="needs PyYAML")
    if not shutil.which("promtool"):
        pytest.skip("needs promtool, from Debian's prometheus")

    def run(text, every="1m", **test):
        (tmp_path / "rules.yml").write_text(text)
        tests = {
            "rule_files": ["rules.yml"],
            "evaluation_interval": every,
            "tests": [{"interval": "1m", **test}],
        }
        (tmp_path / "test.yml").write_text(yaml.safe_dump(tests))
        for command in (["check", "rules", "--lint-fatal", "rules.yml"], ["test", "rules", "test.yml"]):
            result = subprocess.run(["promtool", *command], cwd=tmp_path, capture_output=True, text=True)
            assert result.returncode == 0, result.stdout + result.stderr

    return run
