"""How the command ends when something other than its input goes wrong. Status 1 is for gates alone."""

import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

LOG = "label,pred\na,a\nb,a\n"
MODULE = [sys.executable, "-m", "infometrics"]
SCRIPT = "import sys\nfrom infometrics._cli.main import main\nsys.exit(main())\n"

posix_only = pytest.mark.skipif(os.name != "posix", reason="Windows cannot send these signals to a process")


class Panic(BaseException):
    """Like the error that a Rust extension raises."""


@pytest.mark.parametrize("command", ["report", "tune", "merge", "prometheus_rules", "fuzz"])
@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (MemoryError(), "out of memory"),
        (ImportError("a broken library"), "crashed with ImportError"),
        (Panic(), "crashed with Panic"),
        (SystemExit(1), "crashed with SystemExit"),
    ],
)
def test_a_crash_exits_with_2(cli, monkeypatch, command, error, expected):
    def crash(options):
        raise error

    monkeypatch.setattr(f"infometrics._cli.commands.{command}.run", crash)
    arguments = {"prometheus_rules": [], "fuzz": ["--metric", "ni"]}.get(command, ["file"])
    assert expected in cli.error(command.replace("_", "-"), *arguments)


@pytest.mark.parametrize(
    ("start", "status"),
    [(["-m", "infometrics"], 2), (["bin/infometrics"], 2), (["bin/another"], 1)],
    ids=["module", "script", "another program"],
)
@pytest.mark.parametrize("broken", ["numpy", "the native module"])
def test_a_package_that_cannot_be_imported(tmp_path, start, status, broken):
    (tmp_path / "bin").mkdir()
    for name in ("infometrics", "another"):
        (tmp_path / "bin" / name).write_text(SCRIPT)
    variables = dict(os.environ)
    if broken == "numpy":
        for folder in (tmp_path, tmp_path / "bin"):
            (folder / "numpy.py").write_text("raise ImportError('numpy is broken')")
    else:
        variables["INFOMETRICS_SIMD"] = "broken"
    command = [sys.executable, *start, "--version"]
    result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, check=False)
    assert (result.returncode, b"broken" in result.stderr) == (status, True)


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_broken_pipe_is_no_failed_gate(cli, write, monkeypatch, stream, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    reader, writer = os.pipe()
    os.close(reader)
    command = [*MODULE, "report", write(LOG if stream == "stdout" else "")]
    status = subprocess.run(command, check=False, **{stream: writer}).returncode
    os.close(writer)
    assert status == (141 if stream == "stdout" else 2)


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_copy_of_standard_input(cli, name):
    number = signal.Signals[name]
    if signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip(f"{name} is ignored here, and so in the command")
    variables = {**os.environ, "TMPDIR": os.getcwd()}
    with subprocess.Popen([*MODULE, "report", "-"], stdin=subprocess.PIPE, env=variables) as process:
        while not any(Path().glob(".infometrics-*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(60) == -number
    assert not os.listdir()


def test_a_signal_leaves_no_draft_of_an_output(cli, write):
    # On Windows, Ctrl-Break is the request to stop, and any signal ends a process with status 3.
    name, status = ("SIGBREAK", 3) if os.name == "nt" else ("SIGTERM", -signal.SIGTERM)
    stop_while_writing = f"import os, signal; os.fsync = lambda _: signal.raise_signal(signal.{name})\n"
    log, state = write(LOG), write("before", "state")
    command = [sys.executable, "-c", stop_while_writing + SCRIPT, "report", log, "--force", "--save", state]
    assert subprocess.run(command, check=False).returncode == status
    assert {path.name: path.read_text() for path in Path().iterdir()} == {log: LOG, state: "before"}


@pytest.mark.parametrize("end", ["b\n", "b,c,d\n"], ids=["success", "error"])
def test_no_copy_of_standard_input_is_left(cli, small_batches, monkeypatch, end):
    """The `cli` fixture looks for it."""
    log = LOG + "a,a\n" * 100 + f"a,{end}"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(log.encode())))
    assert cli("report", "-").status == (2 if "," in end else 0)


def test_signals_are_left_as_they_were(cli, write):
    before = signal.getsignal(signal.SIGTERM)
    cli.text("report", write(LOG), "--save", "state")
    assert signal.getsignal(signal.SIGTERM) == before
