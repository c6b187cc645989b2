"""Writing series for `promtool`."""

import json


def selector(labels):
    pairs = (f"{key}={json.dumps(str(text), ensure_ascii=False)}" for key, text in labels.items())
    return f"{{{','.join(pairs)}}}"
