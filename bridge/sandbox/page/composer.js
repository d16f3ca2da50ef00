// The box to type in: new messages, replies, edits, files and the bot's command menu.

import { byId, element, fill } from "./dom.js";
import { quote, threadOf } from "./message.js";
import { pastedBlocks } from "./rich.js";
import { act, upload } from "./server.js";

const [text, context, menu, picker] = ["text", "context", "commands", "file"].map(byId);

// What is being written in one thread. It waits there while another is on show.
const emptyDraft = () => ({ words: "", replied: null, edited: null, pasted: null, files: [] });

export class Composer {
  #place;
  #drafts = new Map();
  #draft = emptyDraft();
  #sending = Promise.resolve();

  // `place` returns the chat and the thread that are on show.
  constructor(place) {
    this.#place = place;
    byId("composer").onsubmit = (event) => (event.preventDefault(), this.#submit());
    byId("attach").onclick = () => picker.click();
    context.querySelector("button").onclick = () => this.#cancel();
    picker.onchange = () => {
      this.#change({ files: [...this.#draft.files, ...picker.files], ...this.#withoutEdit() });
      picker.value = "";
      text.focus();
    };
    text.oninput = () => this.#change({ words: text.value });
    text.onpaste = (event) => this.#paste(event);
    text.onkeydown = (event) => {
      if (event.key === "Escape") this.#cancel();
      if (event.key === "Enter" && !event.shiftKey && !event.isComposing) event.preventDefault(), this.#submit();
    };
  }

  // Shows the draft of the thread that is on show.
  follow() {
    const { chat, thread } = this.#place();
    const key = `${chat.key}/${thread}`;
    if (!this.#drafts.has(key)) this.#drafts.set(key, this.#drafts.size ? emptyDraft() : this.#draft);
    if (this.#draft === this.#drafts.get(key)) return;
    this.#draft = this.#drafts.get(key);
    this.#draw();
  }

  replyTo(message) {
    this.#change({ ...this.#withoutEdit(), replied: message });
    text.focus();
  }

  edit(message) {
    const words = this.#place().chat.typed[message.message_id] ?? message.text;
    this.#change({ ...emptyDraft(), edited: message, words });
    text.focus();
  }

  suggest(words) {
    this.#change({ words, edited: null });
    text.focus();
  }

  // Sends a tapped command, and leaves the draft as it is.
  say(words) {
    const { chat, thread } = this.#place();
    this.#send(() => act(chat.key, "say", { text: words, thread }));
  }

  #withoutEdit() {
    return this.#draft.edited ? { edited: null, words: "" } : {};
  }

  #cancel() {
    this.#change({ replied: null, pasted: null, ...this.#withoutEdit() });
  }

  // A formatted paste waits above the box, and is sent with whatever is typed there.
  #paste(event) {
    const blocks = !this.#draft.edited && pastedBlocks(event.clipboardData.getData("text/html"));
    if (!blocks) return;
    event.preventDefault();
    this.#change({ pasted: [...(this.#draft.pasted ?? []), ...blocks] });
  }

  #submit() {
    const { chat, thread } = this.#place();
    const { replied, edited, pasted, files } = this.#draft;
    const words = this.#draft.words.trim();
    if (!chat || !(words || pasted || files.length)) return;
    this.#change(emptyDraft());
    const place = replied ? { thread: threadOf(replied), reply_to: replied.message_id } : { thread };
    if (edited) {
      this.#send(() => act(chat.key, "edit", { message: edited.message_id, text: words }), { words, edited });
    } else if (pasted) {
      const blocks = [...(words ? [{ type: "paragraph", text: words }] : []), ...pasted];
      this.#send(() => act(chat.key, "paste", { blocks, ...place }), { words, replied, pasted });
    } else if (!files.length) {
      this.#send(() => act(chat.key, "say", { text: words, ...place }), { words, replied });
    }
    const album = files.length > 1 ? { album: Date.now() } : {};
    for (const [at, file] of files.entries()) {
      const caption = at || pasted ? "" : words;
      this.#send(() => upload(chat.key, file, { caption, ...place, ...album }), { words: caption, replied, files: [file] });
    }
  }

  // One at a time, to keep their order. What could not be sent goes back in the draft that it came from.
  #send(request, { words, files = [], ...others } = {}) {
    const draft = this.#draft;
    byId("scroller").scrollTop = 0;
    this.#sending = this.#sending.then(request).then((answer) => {
      if (answer) return;
      Object.assign(draft, !draft.words && { ...others, words: words ?? "" }, { files: [...draft.files, ...files] });
      this.#draw();
    });
  }

  #change(changes) {
    Object.assign(this.#draft, changes);
    this.#draw();
  }

  #draw() {
    const { words, replied, edited, pasted, files } = this.#draft;
    const references = [
      edited && quote("Edit", edited),
      replied && quote(`Reply to ${replied.from.first_name}`, replied),
      pasted && quote("Formatted paste", { rich_message: { blocks: pasted } }),
    ];
    fill(context.firstElementChild, references);
    context.hidden = !references.some(Boolean);

    const chip = (file) => {
      const onclick = () => this.#change({ files: files.filter((each) => each !== file) });
      return element("button", { type: "button", ariaLabel: `Remove ${file.name}`, onclick }, `${file.name} ✕`);
    };
    fill(byId("files"), files.map(chip)).hidden = !files.length;

    if (text.value !== words) text.value = words;
    text.placeholder = files.length ? "Add a comment" : "Message";
    text.style.height = "auto";
    text.style.height = `${text.scrollHeight}px`;
    this.#drawMenu(words);
  }

  #drawMenu(words) {
    const commands = new Map(this.#place().chat?.commands.map((each) => [`/${each.command}`, each.description]));
    const offered = [...commands].filter(([name]) => words && name.startsWith(words));
    const entry = ([name, description]) => {
      const onclick = () => (this.#change({ words: "" }), this.say(name));
      return element("button", { type: "button", onclick }, element("b", {}, name), description);
    };
    fill(menu, offered.map(entry)).hidden = !offered.length;
  }
}
