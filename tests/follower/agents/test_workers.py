import queue
import threading

from actors.follower import workers
from actors.follower.workers import SerialWorker
from bridge.sandbox.rig import eventually


def test_jobs_keep_their_order_while_threads_come_and_go(monkeypatch):
    monkeypatch.setattr(workers, "IDLE_SECONDS", 0)
    done, worker = [], SerialWorker(print)
    for burst in range(50):
        for number in range(20):
            worker.put(done.append, 20 * burst + number)
        worker.flush(10)
    assert done == list(range(1000))


def test_an_idle_worker_gives_up_its_thread_and_starts_another_for_the_next_job(monkeypatch):
    monkeypatch.setattr(workers, "IDLE_SECONDS", 0.01)
    threads, worker = queue.SimpleQueue(), SerialWorker(print)
    for _ in range(2):
        worker.put(lambda: threads.put(threading.current_thread()))
        thread = threads.get(timeout=10)
        eventually(lambda thread=thread: not thread.is_alive())


def test_nothing_runs_after_a_failure_since_a_claim_would_hand_back_the_unfinished_turn():
    problems, done = queue.SimpleQueue(), []
    worker = SerialWorker(problems.put)
    worker.put(int, "no number")
    assert "ValueError" in problems.get(timeout=10)
    worker.put(done.append, "claim")
    worker.close(10)
    assert done == []
