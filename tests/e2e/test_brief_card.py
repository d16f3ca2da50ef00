from tests.follower.agents.running import Running


def test_an_agents_card_is_brief_and_follows_its_branch_during_a_turn(rig, tmp_path):
    (tmp_path / ".git").mkdir()
    (head := tmp_path / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    agent = Running(rig, cwd=tmp_path)
    agent.any_card("Branch · main")

    agent.send("!wait never")
    agent.any_card("⚙️ Working")
    head.write_text("ref: refs/heads/fix-tax\n")

    card = agent.any_card("Branch · fix-tax")["text"]
    assert card.startswith("⚙️ Working") and "\nModel · Small\nMode · " in card and "SESSION" not in card
    assert "Branch · fix-tax" in agent.card("SESSION")["text"]
