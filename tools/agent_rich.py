"""Has a real agent answer with a table, and checks what the chat shows and what the agent hears of a reply."""

from bridge.sandbox.errors import bad_request
from bridge.sandbox.faults import Fault
from tools.agent_trial import Trial, trial


def check_rich(name):
    with trial(Trial, name) as run:
        run.start()
        agent = run.agent
        answer = agent.reply_to(agent.send("mock table apples"))
        tables = [block for block in answer.get("rich_message", {}).get("blocks", ()) if block["type"] == "table"]
        run.check("a table is sent as one", [len(table["cells"]) for table in tables] == [2])

        agent.reply_to(agent.send("mock say why", reply_to=answer["message_id"]))
        run.check("a reply quotes it to the model", "> | apples |" in run.model.last_request)

        run.rig.bot.inject(Fault("sendRichMessage", bad_request("RICH_MESSAGE_EMPTY")))
        prompt = agent.send("mock table pears")
        run.check("refused, it comes as HTML", "pears" in agent.reply_to(prompt).get("text", ""))
        run.end()
        run.check("and only once", len(agent.replies_to(prompt)) == 1)
