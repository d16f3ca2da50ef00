"""The programs that `real_programs` runs, and what the owner does with each."""

import os
from pathlib import Path

OURS = Path(__file__).with_name("programs")
# Its token is a placeholder, as any in a config file may be.
TAKOPI = """mkdir -p ~/.takopi; cat > ~/.takopi/takopi.toml <<END
default_engine = "claude"
[transports.telegram]
bot_token = "1:placeholder"
chat_id = $TELEGRAM_CHAT_ID
session_mode = "chat"
END
exec takopi"""
APPRISE = """echo 'ten days left' > report.txt
apprise -t Disk -b 'It is **full**' -i markdown -a report.txt -a "$PICTURE" "tgram://$TELEGRAM_BOT_TOKEN/$TELEGRAM_CHAT_ID"
"""


def order(trial):
    trial.say("/order", until="Who is it for?")
    trial.say("Ada", until="Which drink?")
    trial.press("Tea", until="Tea for Ada")


def menu(trial):
    trial.say("/menu", until="Ready?")
    trial.tap("Go", until="Gone")


def poll(trial):
    trial.say("/poll", until="Lunch?")
    trial.vote(1, until="Option 1")


def album(trial):
    trial.say("/album", until="That was six")


def files(trial):
    trial.send("notes.txt", b"quiet words", until="QUIET WORDS")


def takopi(trial):
    trial.expect("is ready")
    trial.say("hello", until="Began with hello")
    trial.say("work 2", until="Resumed with work 2")
    trial.say("/new", until="cleared")
    trial.say("again", until="Began with again")


def apprise(trial):
    trial.process.wait(60)
    for words in ("full", "ten days left", "PNG"):
        trial.expect(words)


def lingtai(trial):
    trial.say("plan it", until="Shall I?")
    trial.tap("Yes", until="You said yes")
    trial.say("/taskcard", until="taskcard: True")


def ptb_conversation(trial):
    trial.say("/start", until="boy or a girl")
    trial.press("Other", until="send me a photo")
    trial.send("me.png", Path(os.environ["PICTURE"]).read_bytes(), kind="photo", until="Gorgeous")
    trial.say("/skip", until="paranoid")
    trial.say("I write code", until="Thank you")


def ptb_facts(trial):
    trial.say("/start", until="Doctor Botter")
    trial.press("Age", until="Your age?")
    trial.say("36", until="Age - 36")
    trial.press("Done", until="Until next time")


def ptb_inline(trial):
    trial.say("/start", until="Choose a route")
    trial.tap("1", until="First CallbackQueryHandler")
    trial.tap("3", until="start over")
    trial.tap("Nah, I've had enough ...", until="See you next time")


def ptb_polls(trial):
    trial.say("/poll", until="How are you?")
    trial.vote(2, until="feels Fantastic")
    trial.say("/quiz", until="How many eggs")


def aiogram_form(trial):
    trial.say("/start", until="your name?")
    trial.say("Ada", until="write bots?")
    trial.press("Yes", until="programming language")
    trial.say("Python", until="keep in mind")


def aiogram_quiz(trial):
    trial.say("/quiz", until="France")
    trial.press("Paris", until="Spain")
    trial.press("🔙 Back", until="France")
    trial.press("🚫 Exit", until="Your answers")


def telebot_steps(trial):
    trial.say("/start", until="your name?")
    trial.say("Ada", until="How old")
    trial.say("36", until="gender")
    trial.press("Female", until="Nice to meet you")


def telebot_keyboard(trial):
    trial.say("/start", until="use the keyboard")
    trial.press("Symbols", until="Special characters")
    trial.press("#", until="#")
    trial.press("✅Done", until="Done with Keyboard")


def telebot_inline(trial):
    trial.say("hello", until="Yes/no?")
    tap = trial.tap("Yes")
    trial.rig.sandbox.wait_for(lambda: (trial.chat.bots[0].taps[tap] or {}).get("text") == "Answer is Yes")


def example(prefix, library, name):
    [path] = prefix.glob(f"sources/{library}-*/examples/{name}.py")
    return "python", str(path)


def programs(prefix):
    """Each one's name, command and script."""
    tour = (order, menu, poll, album, files)
    shipped = (
        ("python_telegram_bot", "conversationbot", ptb_conversation),
        ("python_telegram_bot", "conversationbot2", ptb_facts),
        ("python_telegram_bot", "inlinekeyboard2", ptb_inline),
        ("python_telegram_bot", "pollbot", ptb_polls),
        ("aiogram", "finite_state_machine", aiogram_form),
        ("aiogram", "quiz_scene", aiogram_quiz),
        ("pytelegrambotapi", "step_example", telebot_steps),
        ("pytelegrambotapi", "reply_keyboard_markup_example", telebot_keyboard),
        ("pytelegrambotapi", "inline_keyboard_example", telebot_inline),
    )
    return [
        ("takopi", ("sh", "-c", TAKOPI), [takopi]),
        ("apprise", ("sh", "-c", APPRISE), [apprise]),
        ("lingtai", ("python", f"{OURS}/lingtai_tour.py"), [lingtai, files]),
        *((f"{library} {name}", example(prefix, library, name), [script]) for library, name, script in shipped),
        ("python_telegram_bot tour", ("python", f"{OURS}/ptb_tour.py"), [album, files]),
        ("aiogram tour", ("python", f"{OURS}/aiogram_tour.py"), [menu, poll, album, files]),
        ("pytelegrambotapi tour", ("python", f"{OURS}/telebot_tour.py"), [poll, album, files]),
        ("grammy tour", ("node", f"{OURS}/grammy_tour.cjs"), tour),
        ("telegraf tour", ("node", f"{OURS}/telegraf_tour.cjs"), tour),
        ("grammy tour on bun", ("bun", f"{OURS}/grammy_tour.cjs"), tour),
    ]
