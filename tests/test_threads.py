import threading

import pytest

from gramwalk.threads import map_in_order


def test_a_caller_that_joins_in_keeps_results_and_errors_in_order():
    second_is_done = threading.Event()

    def work(item):
        if item == 1:
            second_is_done.set()
            raise ValueError(item)
        return item, second_is_done.wait(30)  # which takes two threads

    results = map_in_order(work, range(9), 2, joins_in=True)
    assert next(results) == (0, True)
    with pytest.raises(ValueError, match="1"):
        next(results)
