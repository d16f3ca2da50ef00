"""The chat page: who may reach it, and what a browser makes of it."""

import re
import time
from html import escape
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from bridge.protocol.parts import post_parts
from routing.attachments import attachments_of
from routing.words import words_of

HOSTILE = "<img src=x onerror=alert(1)><b>bold?</b>"


@pytest.fixture
def address(api, telegram):
    return telegram.open_page(api.owner)


@pytest.fixture
def page(browser, address):
    with browser.new_page() as page:
        errors = []
        page.on("pageerror", errors.append)
        page.goto(address)
        yield page
        assert errors == []


@pytest.mark.parametrize(
    ("verb", "headers", "status"),
    [
        ("GET", {}, 200),
        ("GET", {"Host": "localhost:9"}, 200),
        ("GET", {"Host": "rebound.example"}, 403),
        ("GET", {"Origin": "http://127.0.0.1:9"}, 403),
        ("POST", {"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ("POST", {"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ("POST", {"Origin": "http://127.0.0.1:9"}, 403),
        ("POST", {"Origin": "null"}, 403),
        ("POST", {}, 403),
    ],
    ids=str,
)
def test_no_other_site_reads_or_writes(api, address, verb, headers, status):
    path = urlsplit(address).path + ("events" if verb == "GET" else f"chats/{api.bot.id}_{api.chat.id}/say")
    with api.request(path, verb, headers=headers, json={"text": "typed"}, stream=True) as response:
        assert response.status_code == status
    assert len(api.chat.messages) == 1 + (verb == "POST" and status == 200)


def test_another_local_user_cannot_find_the_page(api, address, telegram):
    say, before = f"chats/{api.bot.id}_{api.chat.id}/say", dict(api.chat.messages)
    for prefix in ("/", "/chat-guessed/"):
        assert not api.request(prefix + say, json={"text": "/sh id"}, headers={"Origin": telegram.url}).ok
        assert not api.request(prefix + "events", "GET").ok
    assert api.request("/", "GET").status_code == 403 and api.chat.messages == before


def test_bad_requests_change_nothing(api, address, telegram):
    stranger = telegram.add_person("Stranger").chat_with(api.bot)
    own, theirs = (f"{urlsplit(address).path}chats/{api.bot.id}_{chat.id}" for chat in (api.chat, stranger))
    bots = api("sendMessage", text="the bot's")["message_id"]
    before = dict(api.chat.messages)
    for path, body, status in [
        (f"{own}/say", {"text": " "}, 400),
        (f"{own}/say", [], 400),
        (f"{own}/say", {"text": "x", "thread": 9}, 404),
        (f"{own}/edit", {"message": bots, "text": "x"}, 403),
        (f"{own}/tap", {"message": 99, "data": "x"}, 404),
        (f"{own}/files?name=empty", None, 400),
        (f"{theirs}/say", {"text": "x"}, 404),
    ]:
        assert api.request(path, json=body, headers={"Origin": telegram.url}).status_code == status, (path, body)
    assert api.request("/page/..%2Fweb.py", "GET").status_code == 404
    assert (api.chat.messages, stranger.messages) == (before, {})


def test_buttons_live_edits_and_markup_that_stays_text(api, page):
    buttons = [{"text": HOSTILE, "callback_data": "go"}, {"text": "Run", "url": "javascript:alert(1)"}]
    # Past the API, which refuses such a button: the page must not rely on that.
    content = {"text": HOSTILE, "reply_markup": {"inline_keyboard": [buttons]}}
    sent = api.chat.add(api.bot.user, None, content)["message_id"]
    api("createForumTopic", name=HOSTILE)
    api("pinChatMessage", message_id=sent)
    message = page.locator(f"#message-{sent}")
    expect(message.locator(".text")).to_have_text(HOSTILE)
    expect(page.locator("#pinned")).to_contain_text(HOSTILE)
    expect(page.locator("main img, nav img, a[href]")).to_have_count(0)

    message.get_by_role("button", name=HOSTILE).click()
    [tap] = api.sandbox.wait_for(lambda: list(api.bot.taps))
    assert api("getUpdates", offset=-1)[0]["callback_query"]["data"] == "go"
    api("answerCallbackQuery", callback_query_id=tap, text="Allowed")
    expect(page.get_by_role("status")).to_have_text("Allowed")

    html = '😀 <b>a <i>b</i></b> <tg-spoiler>c</tg-spoiler> <a href="https://example.com/">d</a>\n<pre>&lt;e&gt;</pre>'
    api("editMessageText", message_id=sent, text=f"{html}\n<blockquote>f</blockquote>", parse_mode="HTML")
    shown = {"b i": "b", ".spoiler": "c", "a[href='https://example.com/']": "d", "pre": "<e>", "blockquote": "f"}
    for selector, text in shown.items():
        expect(message.locator(selector)).to_have_text(text)
    expect(message.locator(".buttons")).to_have_count(0)
    api("setMessageReaction", message_id=sent, reaction=[{"type": "emoji", "emoji": "👀"}])
    expect(message.locator(".reactions")).to_have_text("👀")
    api("deleteMessage", message_id=sent)
    expect(message).to_have_count(0)
    expect(page.locator("#pinned")).to_be_hidden()


def test_threads_drafts_replies_files_and_a_second_chat(api, page, telegram):
    place = {"message_thread_id": api.owner.open_topic(api.chat, "work")}
    api.owner.open_topic(api.chat, "idle")
    page.get_by_role("tab", name="idle").click()
    report = api.upload("sendDocument", {"document": ("report.html", b"<p>done")}, **place)["message_id"]
    work, box = page.get_by_role("tab", name="work"), page.get_by_role("textbox")
    expect(work.locator(".unread")).to_have_text("1")
    work.click()
    expect(work.locator(".unread")).to_have_count(0)
    api("sendChatAction", action="typing", **place)
    api("sendMessageDraft", draft_id=1, text="half a thou", **place)
    expect(page.locator("#status")).to_have_text("typing…")
    expect(page.locator(".draft")).to_have_text("half a thou")

    with page.expect_download() as download:
        page.get_by_role("link", name="report.html").click()
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("report.html", b"<p>done")
    page.get_by_role("button", name="Reply").click()
    box.fill("thanks")
    box.press("Enter")
    expect(page.locator(".own .quote")).to_contain_text("report.html")
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator(".own time").click()
    page.get_by_role("button", name="Edit").click()
    box.fill("thank you")
    box.press("Enter")
    page.locator("#file").set_input_files({"name": "shot.png", "mimeType": "image/png", "buffer": page.screenshot()})
    box.press("Enter")
    expect(page.get_by_role("img", name="Photo")).to_have_js_property("naturalWidth", page.viewport_size["width"])
    *_, reply, photo = api.chat.messages.values()
    assert (reply["text"], reply["reply_to_message"]["message_id"]) == ("thank you", report)
    assert reply["message_thread_id"] == photo["message_thread_id"] == place["message_thread_id"]

    api("sendMessage", chat_id=telegram.add_group("Team", [api.bot]).id, text="in the group")
    page.get_by_role("button", name="Team").click()
    expect(page.locator(".text")).to_have_text("in the group")


def test_clocks_are_drawn_by_the_page_and_run_without_an_edit(api, page):
    began = int(time.time()) - 120
    html = f'<tg-time unix="{began}" format="r">x</tg-time> <tg-time unix="1000000000" format="D">y</tg-time>'
    api("sendMessage", text=html, parse_mode="HTML")
    expect(page.locator(".clock")).to_have_text(["2 minutes ago", re.compile("September [89], 2001")])
    page.clock.set_fixed_time(began + 3 * 3600)
    expect(page.locator(".clock").first).to_have_text("3 hours ago")


def test_typed_marks_and_a_formatted_paste_are_sent_as_the_apps_send_them(api, page):
    box = page.get_by_role("textbox")
    box.fill("fix __init__.py")
    box.press("Enter")
    page.locator("article i", has_text="init").click()
    page.get_by_role("button", name="Edit").last.click()
    expect(box).to_have_value("fix __init__.py")
    box.press("Escape")

    html = f"<h2>Plan</h2><ol><li>a <b>b</b></li></ol><img src='data:image/png;base64,YWJj'><p>{escape(HOSTILE)}</p>"
    box.evaluate(
        """(box, html) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/html", html);
            box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
        }""",
        html,
    )
    box.press("Enter")
    expect(page.locator("article .rich")).to_contain_text(HOSTILE)
    pasted = list(api.chat.messages.values())[-1]
    assert words_of(pasted) == f"## Plan\n\n1. a **b**\n\n[photo]\n\n{HOSTILE}"
    assert [api.bot.files[each.file["file_id"]].content for each in attachments_of(pasted)] == [b"abc"]


def test_a_draft_with_its_files_and_its_reply_waits_in_its_own_thread_until_it_is_sent(api, page):
    work, other = (api.owner.open_topic(api.chat, name) for name in ("work", "other"))
    asked = api("sendMessage", text="Which log?", message_thread_id=work)["message_id"]
    box, before = page.get_by_role("textbox"), len(api.chat.messages)
    page.get_by_role("tab", name="work").click()
    page.get_by_role("article").click()
    page.get_by_role("button", name="Reply").click()
    page.locator("#file").set_input_files([{"name": name, "mimeType": "text/plain", "buffer": b"x"} for name in "abc"])
    page.get_by_role("button", name="Remove b").click()
    box.fill("these two")

    page.get_by_role("tab", name="other").click()
    expect(box).to_have_value("")
    box.fill("hello")
    box.press("Enter")
    expect(page.locator(".own")).to_have_count(1)
    page.get_by_role("tab", name="work").click()
    expect(box).to_have_value("these two")
    box.press("Enter")
    expect(page.locator(".own .file b")).to_have_text(["a", "c"])

    hello, first, second = list(api.chat.messages.values())[before:]
    assert (hello["text"], hello["message_thread_id"], "reply_to_message" in hello) == ("hello", other, False)
    assert (first["caption"], first["message_thread_id"]) == ("these two", work)
    assert (first["reply_to_message"]["message_id"], first["media_group_id"]) == (asked, second["media_group_id"])


def test_every_chat_and_the_latest_message_are_within_reach(api, page, telegram):
    page.set_viewport_size({"width": 1280, "height": 800})
    for title in ("Threadline", "Lounge", "Ada", "Pip", "Workshop"):
        telegram.add_group(title, [api.bot])
    api("sendMessage", text="line\n" * 200 + "end")
    last = page.locator(f"#message-{api('sendMessage', text='the latest')['message_id']}")
    expect(last).to_be_in_viewport()
    for chat in page.locator("#chats button").all():
        expect(chat).to_be_in_viewport(ratio=1)

    back = page.get_by_role("button", name="Go to the latest message")
    expect(back).to_be_hidden()
    page.locator("#scroller").evaluate("list => list.scrollBy(0, -2000)")
    expect(last).not_to_be_in_viewport()
    back.click()
    expect(last).to_be_in_viewport()
    expect(back).to_be_hidden()


def test_the_pinned_line_folds_styles_and_what_rings_are_drawn_as_on_a_phone(api, page):
    steps = "\n".join(f"step {number}" for number in range(9))
    began = f'<tg-time unix="{int(time.time()) - 120}" format="r">x</tg-time>'
    html = f"Working · {began}\n<blockquote expandable>{steps}</blockquote>"
    buttons = [{"text": style, "callback_data": "x", "style": style} for style in ("success", "danger", "primary")]
    markup = {"inline_keyboard": [[*buttons, {"text": "plain", "callback_data": "x"}]]}
    card = api("sendMessage", text=html, parse_mode="HTML", reply_markup=markup, disable_notification=True)
    api("pinChatMessage", message_id=card["message_id"])
    api("sendMessage", text="Done.")

    expect(page.locator("#pinned > span")).to_have_text("Working · 2 minutes ago")
    expect(page.locator("article", has=page.get_by_role("img", name="Rang"))).to_have_text([re.compile("^Done")])
    colours = page.locator(".buttons > *").evaluate_all("all => all.map(each => getComputedStyle(each).background)")
    assert len(set(colours)) == 4
    fold = page.locator(".expandable")
    folded_height = fold.bounding_box()["height"]
    fold.click()
    assert fold.bounding_box()["height"] > 2 * folded_height


def test_a_rich_answer_is_drawn_as_text_with_its_fold_closed(api, page):
    [part] = post_parts(f"# Plan\n- [x] done\n\n| Case |\n|--:|\n| {HOSTILE} |", "markdown", None, "narration")
    api(part.method, rich_message=part.params["rich_message"])
    rich = page.locator("article .rich")
    expect(rich.locator("td.right")).to_have_text(HOSTILE)
    expect(rich.locator(".item")).to_have_text("☑done")
    expect(rich.get_by_text("narration")).to_be_hidden()
    rich.get_by_text("Details").click()
    expect(rich.get_by_text("narration")).to_be_visible()


def test_a_person_votes_presses_a_reply_keyboard_and_stops_a_draft(api, page, telegram):
    api("sendPoll", question=HOSTILE, options=["Soup", "Rice"], is_anonymous=False)
    api("sendVenue", latitude=1, longitude=2, title="Café", address="High St", reply_markup={"keyboard": [["Tea"]]})
    page.get_by_role("button", name="Rice").click()
    expect(page.get_by_role("button", name="Rice")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".shared")).to_contain_text([HOSTILE, "Café, High St"])
    page.get_by_role("button", name="Tea").click()
    telegram.wait_for(lambda: len(api.chat.messages) == 4)
    api("sendMessageDraft", draft_id=9, text="Writing", can_stop=True)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".draft")).to_have_count(0)
    kinds = [[*update][1] for update in api("getUpdates")]
    assert kinds == ["message", "poll_answer", "poll", "message", "stopped_message_generation"]
