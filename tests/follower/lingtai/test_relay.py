from bridge.cards.events import Report
from bridge.follower.lingtai.relay import read_ahead
from bridge.sandbox.rig import eventually


def test_a_history_is_read_one_batch_ahead_and_kept_in_order():
    batches, read = [Report([], str(number), more=number < 2) for number in range(4)], []
    reports = read_ahead(read.append(batch) or batch for batch in batches)

    assert next(reports) == batches[0]
    eventually(lambda: read == batches[:2])
    assert list(reports) == batches[1:]
    assert list(read_ahead(iter(()))) == []
