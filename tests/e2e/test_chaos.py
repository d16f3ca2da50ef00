from tests.forking_rig import ForkingRig
from tools.chaos import run_chaos


def test_a_short_chaos_run_loses_doubles_and_misplaces_nothing(tmp_path):
    report = run_chaos(tmp_path, messages=300, kills=8, seed=3, rig_class=ForkingRig)
    assert report.problems == []
    assert report.counts["leaders killed"] and report.counts["followers killed"] and report.counts["faults"]
