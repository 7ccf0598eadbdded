"""A worker that files jobs while it is the leader, and survives what careless.py does not.

1. It stops leading as soon as its connection is suspended, and begins again with a new session.
2. Each job has a name of its own, so filing it again does no harm.
3. Each write is fenced: it fails unless the worker's lock znode is still there.
"""

import os
import threading
import time
import uuid

from kazoo.client import KazooClient
from kazoo.exceptions import KazooException, LockTimeout, NodeExistsError
from kazoo.handlers.threading import KazooTimeoutError
from kazoo.protocol.states import KazooState
from kazoo.retry import RetryFailedError

JOBS = f"/jobs/{uuid.uuid4()}"
PATIENCE = 2


class Term:
    """One session, and the leadership that it may bring."""

    def __init__(self) -> None:
        self.client = KazooClient(os.environ["ZOOBREAK_CONNECT"], timeout=4)
        self.client.add_listener(self.on_state)
        self.lock = self.client.Lock("/leader")
        self.mutex = threading.Lock()
        self.is_over = False

    def on_state(self, state: str) -> None:
        if state != KazooState.CONNECTED:
            self.end()

    def end(self) -> None:
        with self.mutex:
            self.is_over = True
            print("zoobreak: released leader")

    def begin(self) -> None:
        self.client.start()
        self.client.ensure_path(JOBS)
        while not self.is_over and not self.lock.is_acquired:
            try:
                self.lock.acquire(timeout=PATIENCE)
            except LockTimeout:
                continue
        with self.mutex:
            if not self.is_over:
                print("zoobreak: acquired leader")

    def file(self, job: int) -> None:
        fenced = self.client.transaction()
        fenced.check(f"{self.lock.path}/{self.lock.node}", 0)
        fenced.create(f"{JOBS}/job-{job}")
        _, created = fenced.commit_async().get(timeout=PATIENCE)
        if isinstance(created, Exception) and not isinstance(created, NodeExistsError):
            raise created
        found = self.client.exists_async(JOBS).get(timeout=PATIENCE).numChildren
        if found != job:
            print(f"zoobreak: violation {job} jobs were filed, and there are {found}")


def main() -> None:
    job = 1
    while True:
        term = Term()
        try:
            term.begin()
            while not term.is_over:
                term.file(job)
                job += 1
                with term.mutex:
                    print("zoobreak: progress")
                time.sleep(0.1)
        except (KazooException, KazooTimeoutError, RetryFailedError) as error:
            with term.mutex:
                print(f"beginning again after {error!r}")
        # First say so, and only then let the next leader in.
        term.end()
        term.client.stop()
        term.client.close()


if __name__ == "__main__":
    main()
