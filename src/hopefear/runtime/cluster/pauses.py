"""Workers that Dask has paused near their memory limits.

It waits for them to spill data to disk, but ours hold none that it can spill, so most never resume.
"""

from time import monotonic
from typing import Any

from hopefear.errors import InputError, listed, warn

POLL_SECONDS = 1.0
_SECONDS_TO_RESUME = 10.0
_REMEDY = "start workers with --memory-limit 0, or give them more memory"


class PauseWatch:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._reported: set[str] = set()
        self._last_poll = -POLL_SECONDS
        self._all_paused_since: float | None = None

    def stranded_tasks(self) -> set[str]:
        """Return the keys of tasks that wait on a paused worker while another could run them."""
        now = monotonic()
        if now - self._last_poll < POLL_SECONDS:
            return set()
        self._last_poll = now
        workers = self._client.scheduler_info(n_workers=-1).get("workers", {})
        paused = sorted(name for name, worker in workers.items() if worker["status"] == "paused")
        if unreported := [name for name in paused if name not in self._reported]:
            self._reported.update(unreported)
            warn(f"Dask paused the worker at {listed(unreported)} near its memory limit; {_REMEDY}")
        if not paused or len(paused) < len(workers):
            self._all_paused_since = None
            tasks = self._client.processing(paused) if paused else {}
            return {key for keys in tasks.values() for key in keys}
        self._all_paused_since = self._all_paused_since or now
        if now - self._all_paused_since >= _SECONDS_TO_RESUME:
            self._all_paused_since = None
            raise InputError(f"Dask has paused every worker near its memory limit; {_REMEDY}")
        return set()
