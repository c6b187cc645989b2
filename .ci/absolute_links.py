"""Points the README's relative links and pictures at the commit that GitHub Actions is building.

PyPI shows the README with no other file beside it. The file is rewritten in place, just before a build.
"""

import os
import re
import sys
from pathlib import Path
from urllib.parse import urljoin

README = Path(__file__).resolve().parents[1] / "README.md"
# Code is matched only to be passed over.
CODE_OR_LINK = re.compile(r"(`+).*?\1|(?P<picture>!\[[^\]]*)?\]\((?P<target>[^\s)#][^\s)]*)", re.S)


def with_absolute_links(text: str, repository: str, commit: str) -> str:
    def rewrite(found: re.Match[str]) -> str:
        target = found["target"]
        if target is None:
            return found[0]
        # `blob` is a page about the file, and `raw` is the file itself.
        base = f"{repository}/{'raw' if found['picture'] else 'blob'}/{commit}/"
        return found[0].removesuffix(target) + urljoin(base, re.sub("^/(?!/)", "", target))

    return CODE_OR_LINK.sub(rewrite, text)


def main() -> None:
    names = ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_SHA")
    if unset := [name for name in names if not os.environ.get(name)]:
        sys.exit(f"not set: {', '.join(unset)}")
    server, repository, commit = (os.environ[name] for name in names)
    text = with_absolute_links(README.read_bytes().decode(), f"{server}/{repository}", commit)
    README.write_bytes(text.encode())


if __name__ == "__main__":
    main()
