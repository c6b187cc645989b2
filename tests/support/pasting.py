"""Following the command's advice as a user would."""

import json
import re
import shlex


def offered(text):
    """Each set of flags that a message or a note offers, as it would be pasted."""
    word = r"""(?:'[^']*'|"[^"]*"|[^\s'"])+"""
    return re.findall(rf"(?:[Pp]ass| or) ((?:\S+ )?--{word}(?: {word})*?)(?= (?:or|if|to) )", text)


def pasted(cli, arguments, steps, command="report"):
    """The JSON after pasting each of the `steps`, which ` | ` parts. The run before each must offer it."""
    for flags in filter(None, steps.split(" | ")):
        outcome = cli(command, *arguments, "--json")
        said = outcome.err if outcome.status else " ".join(json.loads(outcome.out)["notes"])
        assert flags in offered(said), said
        arguments = [*arguments, *shlex.split(flags)]
    return cli.json(command, *arguments)
