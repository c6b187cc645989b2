"""The pairs of two logs carry their segments, whichever file holds them."""

from argparse import ArgumentParser
from contextlib import ExitStack
from dataclasses import replace

import pytest

pl = pytest.importorskip("polars", reason="the command line reads files with polars")

from infometrics._cli.commands import compare  # noqa: E402
from infometrics._cli.errors import InputError  # noqa: E402
from infometrics._cli.files import find_sources  # noqa: E402
from infometrics._cli.log.pairing import Pairing  # noqa: E402
from infometrics._cli.log.two_logs import open_both  # noqa: E402
from infometrics._cli.options import LogOptions  # noqa: E402


def segments(old, new, *flags, **changes):
    """The names of the columns, and the segments of the good pairs and of the bad."""
    parser = ArgumentParser()
    compare.add_flags(parser)
    options = replace(LogOptions.of(parser.parse_args([old, new, *flags])), **changes)
    with ExitStack() as cleanup:
        sources = [find_sources([name], [], cleanup) for name in (old, new)]
        pairing = Pairing(*open_both(sources, [], options, cleanup), cleanup, options.by)
        (pairs,) = pairing.pairs()
    return pairing.by, sorted(pairs.baseline.segments.rows()), pairs.invalid_segments.rows()


def test_each_column_comes_from_the_log_that_has_it(cli, write):
    old = write("label,score,Shop,tier\n0,.2,a,1\n1,.7,b,2\n1,7,c,3\n", "old.csv")
    new = write("score,date,tier,os\n.3,2024-01-05,1.0,x\n.6,2024-02-05,,y\n.6,2024-02-06,3,z\n", "new.csv")
    by, good, bad = segments(old, new, "--skip-invalid", by=["os", "shop", "tier"], every="1mo")
    assert by == ("os", "Shop", "tier")
    assert [(row[0].month, *row[1:]) for row in good + bad] == [
        (1, "x", "a", "1"),
        (2, "y", "b", "2"),
        (2, "z", "c", "3"),
    ]
    assert len(bad) == 1


def test_the_logs_must_agree_in_their_segments(cli, write):
    old = write("label,score,shop\n0,.2,a\n1,.7,a\n", "old.csv")
    with pytest.raises(InputError, match="line 3 have different values of 'shop'"):
        segments(old, write("score,shop\n.3,a\n.6,b\n", "new.csv"), by=["shop"])
