"""What a runner guarantees. These need no viewer."""

import threading
import time
import traceback

import pytest
from napari.utils import progress as napari_progress
from qtpy.QtCore import QThreadPool

from napari_nearsets._viewer.workers import Runner, background, streamed
from napari_nearsets.core.errors import InputError


@pytest.fixture
def runner(qapp):
    return Runner(qapp, "Testing")


async def job(work, results):
    results.append(await background(work))


def forever(progress):
    while True:
        progress(0.5)
        time.sleep(0.005)


def test_a_new_job_waits_for_the_cancelled_one_whose_result_is_dropped(runner, qtbot):
    go_on, order, results = threading.Event(), [], []
    runner.start(job(lambda _: go_on.wait(60) and order.append("old"), results))
    runner.start(job(lambda _: order.append("skipped"), results))
    runner.start(job(lambda _: order.append("new") or "new", results))
    runner.enqueue(job(lambda _: "queued", results))
    qtbot.wait(30)
    go_on.set()
    qtbot.waitUntil(lambda: not runner.busy)
    assert (order, results) == (["old", "new"], ["new", "queued"])


def test_long_jobs_do_not_hold_up_another_runner(runner, qapp, qtbot):
    others, results = (
        [Runner(qapp) for _ in range(QThreadPool.globalInstance().maxThreadCount())],
        [],
    )
    for other in others:
        other.start(job(forever, results))

    async def collect():
        results.extend([at async for at in streamed(lambda _: [0, None, 2])])

    runner.start(collect())
    try:
        qtbot.waitUntil(lambda: results == [0, None, 2])
    finally:
        for other in others:
            other.cancel()


def test_a_long_job_shows_in_napari_s_progress_and_is_cancelled_there(runner, qtbot):
    def bars():
        return [bar for bar in napari_progress._all_instances if "Testing" in bar.desc]

    runner.cancel_requested.connect(runner.cancel)
    runner.start(job(forever, []))
    qtbot.waitUntil(lambda: [bar.n for bar in bars()] == [50])
    bars()[0].cancel()
    qtbot.waitUntil(lambda: not (runner.busy or bars()))


@pytest.mark.parametrize("kind", [InputError, MemoryError, ValueError, RuntimeError])
def test_only_the_user_s_errors_become_messages(runner, qtbot, kind):
    def fail(progress):
        raise kind("no")

    messages = []
    runner.failed.connect(messages.append)
    with qtbot.captureExceptions() as raised:
        runner.start(job(fail, []))
        qtbot.waitUntil(lambda: not runner.busy)
    if kind in (InputError, MemoryError):
        assert ([type(at) for at in messages], raised) == ([kind], [])
    else:
        assert not messages
        assert traceback.extract_tb(raised[0][2])[-1].name == "fail"
