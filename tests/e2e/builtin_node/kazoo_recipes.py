"""Uses kazoo's lock, election and counter across a leader kill.

Takes the hosts as its argument. It asks for the kill on stdout, and goes on when stdin closes.
"""

import sys
import time
from collections.abc import Callable
from threading import Event, Thread

from kazoo.client import KazooClient
from kazoo.retry import KazooRetry

PATIENCE_SECONDS = 60


def connect(hosts: str, states: list[str]) -> KazooClient:
    retry = KazooRetry(max_tries=-1, delay=0.05, max_delay=0.2)
    client = KazooClient(hosts, timeout=20, connection_retry=retry, command_retry=retry)
    client.add_listener(states.append)
    client.start()
    return client


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def spawn(work: Callable[[], object]) -> Thread:
    thread = Thread(target=work, daemon=True)
    thread.start()
    return thread


def count_together(clients: list[KazooClient]) -> None:
    def count(client: KazooClient) -> None:
        counter = client.Counter("/counter")
        for _ in range(20):
            counter += 1

    def start(client: KazooClient) -> Thread:
        return spawn(lambda: count(client))

    for thread in [start(client) for client in clients]:
        thread.join(PATIENCE_SECONDS)


def main(hosts: str) -> None:
    states: list[list[str]] = [[], []]
    first, second = clients = [connect(hosts, own) for own in states]
    held, wanted = first.Lock("/lock", "first"), second.Lock("/lock", "second")
    leaders: list[str] = []
    resign = Event()

    def lead(name: str) -> None:
        leaders.append(name)
        resign.wait()

    held.acquire()
    spawn(wanted.acquire)
    election = first.Election("/election", "first")
    spawn(lambda: election.run(lead, "first"))
    wait_until(lambda: leaders == ["first"])
    spawn(lambda: second.Election("/election", "second").run(lead, "second"))
    wait_until(lambda: len(held.contenders()) == len(election.contenders()) == 2)
    count_together(clients)

    print("kill the leader", flush=True)
    sys.stdin.read()
    wait_until(lambda: all(own == ["CONNECTED", "SUSPENDED", "CONNECTED"] for own in states))

    count_together(clients)
    first.sync("/")
    assert first.Counter("/counter").value == 80
    assert held.contenders() == ["first", "second"]
    assert not wanted.is_acquired
    assert leaders == ["first"]
    held.release()
    resign.set()
    wait_until(lambda: wanted.is_acquired and leaders == ["first", "second"])


if __name__ == "__main__":
    main(sys.argv[1])
