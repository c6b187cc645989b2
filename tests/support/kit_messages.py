"""Reads what a check of `infometrics.testing` says when it fails."""

import dataclasses
import re

import pytest
from infometrics.testing import Convention


def message_of(check, fn, **options):
    with pytest.raises(AssertionError) as caught:
        check(fn, **{"seed": 0} | options)
    return str(caught.value)


def law_and_kind(message):
    return re.match(r'The law "(.*?)"', message)[1], re.search(r"^kind: +(\w+)", message, re.MULTILINE)[1]


def code_in(message):
    return message.split("\n\n")[1]


def advised_options(message):
    options = re.search(r"It passes with (.*?)(?: \(--convention .*|\.)$", message, re.MULTILINE)[1]
    return eval(f"dict({options})", {"Convention": Convention, "dataclasses": dataclasses})
