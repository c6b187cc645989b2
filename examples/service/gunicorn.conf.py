"""Three workers that share one fresh folder for their counters."""

import os
import shutil
import tempfile

wsgi_app = "app:app"
bind = "127.0.0.1:8000"
workers = 3
worker_class = "asgi"
control_socket_disable = True
preload_app = True

# This must be set before prometheus_client is imported. A reload reads this file again, and keeps it.
if "_INFOMETRICS_EXAMPLE_STATE" not in os.environ:
    os.environ["_INFOMETRICS_EXAMPLE_STATE"] = tempfile.mkdtemp(prefix="infometrics-example-")
os.environ["PROMETHEUS_MULTIPROC_DIR"] = os.environ["_INFOMETRICS_EXAMPLE_STATE"]


def on_exit(server: object) -> None:
    shutil.rmtree(os.environ["_INFOMETRICS_EXAMPLE_STATE"])
