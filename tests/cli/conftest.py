import json
import tempfile
from dataclasses import dataclass

import pytest
from infometrics._cli.main import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class Command:
    """Runs `infometrics` in this process, in an empty folder."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *self._capsys.readouterr())

    def text(self, *arguments):
        """The output, with single spaces for all white space."""
        outcome = self(*arguments)
        assert outcome.status == 0, outcome.err
        return " ".join(outcome.out.split())

    def json(self, *arguments):
        outcome = self(*arguments, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))

    def error(self, *arguments):
        outcome = self(*arguments)
        assert (outcome.status, outcome.out) == (2, "")
        return outcome.err


@pytest.fixture
def cli(capsys, tmp_path, tmp_path_factory, monkeypatch):
    pytest.importorskip("polars", reason="the command line reads files with polars")
    pytest.importorskip("pyarrow", reason="the command line reads files with pyarrow")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    scratch = tmp_path_factory.getbasetemp() / "scratch"
    scratch.mkdir(exist_ok=True)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    before = set(scratch.glob(".infometrics-*"))
    yield Command(capsys)
    assert set(scratch.glob(".infometrics-*")) == before, "the command left a temporary file"


@pytest.fixture
def write(tmp_path):
    def write(content, name="log.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def small_batches(cli, monkeypatch):
    """Many batches from a small file."""
    monkeypatch.setattr("infometrics._cli.tables.text.BLOCK_CHARACTERS", 50)
    monkeypatch.setattr("infometrics._cli.tables.text.SAMPLE_CHARACTERS", 50)
    monkeypatch.setattr("infometrics._cli.tables.log_file.CHUNK_CELLS", 12)
