"""A call's provider, tier, region and searches reach the leader's price, also when the list comes later."""

import json

from bridge.cards.events import Call
from bridge.home import write_private
from bridge.sandbox.rig import eventually
from tests.support import said

RATES = {"input_cost_per_token": 1e-6, "output_cost_per_token": 5e-6}
MODIFIERS = {
    "provider_specific_entry": {"fast": 2, "us": 1.1},
    "search_context_cost_per_query": {"search_context_size_medium": 0.01},
}


def test_the_card_and_the_report_give_a_call_the_same_price(rig):
    agent = rig.attach("agent")
    facts = {"provider": "https://me:secret@api.z.ai/v1", "tier": "fast", "region": "us", "searches": 2}
    agent.report([Call(id="a", model="GLM", input=100_000, cached=0, output=10_000, **facts)])
    said(rig, agent.target.thread_id, "total ?")
    listed = {"zai/glm": RATES | MODIFIERS, "other/glm": RATES}
    write_private(rig.home.state / rig.config["prices"]["url"], json.dumps(listed))
    assert "fees $0.0200" in said(rig, agent.target.thread_id, "total ~$0.3500")["text"]

    def reported():
        return json.loads(rig.run("usage", "--json", env={"HOME": str(rig.home.state)}).stdout)["totals"]

    eventually(lambda: (reported()["cost_usd"], reported()["is_lower_bound"]) == (0.35, False))
    assert not any(b"me:secret" in path.read_bytes() for path in (rig.home.state / "profiles").glob("*.db*"))
