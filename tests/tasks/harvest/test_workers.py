import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import pytest

from rowen.errors import RowenError
from rowen.tasks.harvest.workers import Workers


def test_a_worker_that_dies_is_explained():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for _ in ("while it works", "before the next task"):
            with pytest.raises(RowenError, match="worker process was killed"):
                Workers(pool).run(os._exit, 9)
