import threading

import pytest

from gapwood.parallel import Progress, map_threads


def test_an_error_stops_the_tasks_of_tasks_at_their_next_step():
    started = threading.Event()

    def endless(_):
        started.set()
        while True:
            Progress().advance()

    def outer(fails):
        if not fails:
            return map_threads(endless, range(2), 2)
        started.wait()
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        map_threads(outer, [False, True], 2)
    assert map_threads(lambda k: Progress().advance() or k, range(3), 2) == [0, 1, 2]
