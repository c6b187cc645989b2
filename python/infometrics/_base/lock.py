"""The one lock for shared state that is kept in Python.

With only one there is no order of taking locks to get wrong, and `fork()` can wait for it, so a child
never inherits it held or the state half changed. At most one row is scored under it.
"""

import os
import threading

LOCK = threading.RLock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)
