"""Other prices can loosen a cap as a higher limit does, so the owner hears of them."""

from tests.e2e.budgets import spend
from tests.support import leader_thread, said, settled, texts


def test_a_removed_price_and_another_list_are_announced_and_a_restart_is_not(start_capped):
    rig = start_capped(daily=5)
    spend(rig.attach("agent"), 1)
    rig.call("setBudget")
    rig.run("stop")
    rig.start_leader()
    rig.config["prices"] = {"url": "another-list.json"}
    rig.write_config()
    notice = said(rig, thread := leader_thread(rig), "outside this chat", timeout=8)["text"]
    assert "the price of flat was removed" in notice and "the price list was replaced" in notice
    rig.call("setBudget")
    settled(rig)
    assert sum("outside this chat" in text for text in texts(rig, thread)) == 1
