"""A worker that files jobs while it is the leader, with two common mistakes.

1. It takes the lock once, and never looks at the state of its connection.
2. It retries a sequential create, which files the job again if only the reply was lost.
"""

import os
import time
import uuid
from itertools import count

from kazoo.client import KazooClient
from kazoo.retry import KazooRetry

client = KazooClient(os.environ["ZOOBREAK_CONNECT"], timeout=4)
client.start()
retry = KazooRetry(max_tries=-1, max_delay=1)
jobs = f"/jobs/{uuid.uuid4()}"
retry(client.ensure_path, jobs)

retry(client.Lock("/leader").acquire)
print("zoobreak: acquired leader")
for filed in count(1):
    retry(client.create, f"{jobs}/job-", sequence=True)
    found = retry(client.exists, jobs).numChildren
    if found != filed:
        print(f"zoobreak: violation {filed} jobs were filed, and there are {found}")
    print("zoobreak: progress")
    time.sleep(0.1)
