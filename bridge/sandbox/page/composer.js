// The box to type in: new messages, replies, edits, files and the bot's command menu.

import { byId, element, fill } from "./dom.js";
import { quote, threadOf } from "./message.js";
import { pastedBlocks } from "./rich.js";
import { act, upload } from "./server.js";

const [text, context, menu, picker] = ["text", "context", "commands", "file"].map(byId);

export class Composer {
  #place;
  #replied = null;
  #edited = null;
  #pasted = null;
  #sending = Promise.resolve();

  // `place` returns the chat and the thread that are on show.
  constructor(place) {
    this.#place = place;
    byId("composer").onsubmit = (event) => (event.preventDefault(), this.#submit());
    byId("attach").onclick = () => picker.click();
    context.querySelector("button").onclick = () => this.cancel();
    picker.onchange = () => this.#sendFiles([...picker.files]);
    text.oninput = () => this.#write(text.value);
    text.onpaste = (event) => this.#paste(event);
    text.onkeydown = (event) => {
      if (event.key === "Escape") this.cancel();
      if (event.key === "Enter" && !event.shiftKey && !event.isComposing) event.preventDefault(), this.#submit();
    };
  }

  replyTo(message) {
    this.#refer(`Reply to ${message.from.first_name}`, message);
    this.#replied = message;
  }

  edit(message) {
    this.#refer("Edit", message);
    this.#edited = message;
    this.#write(this.#place().chat.typed[message.message_id] ?? message.text);
  }

  cancel() {
    if (this.#edited) this.#write("");
    this.#replied = this.#edited = this.#pasted = null;
    context.hidden = true;
  }

  say(words) {
    const { chat, thread } = this.#place();
    const place = this.#replied ? { thread: threadOf(this.#replied), reply_to: this.#replied.message_id } : { thread };
    const comment = words ? [{ type: "paragraph", text: words }] : [];
    const [action, content] = this.#pasted ? ["paste", { blocks: [...comment, ...this.#pasted] }] : ["say", { text: words }];
    this.#send(() => act(chat.key, action, { ...content, ...place }), words);
  }

  // A formatted paste waits above the box, and is sent with whatever is typed there.
  #paste(event) {
    const blocks = !this.#edited && pastedBlocks(event.clipboardData.getData("text/html"));
    if (!blocks) return;
    event.preventDefault();
    this.#pasted = [...(this.#pasted ?? []), ...blocks];
    fill(context.firstElementChild, quote("Formatted paste", { rich_message: { blocks: this.#pasted } }));
    context.hidden = false;
  }

  #submit() {
    const [words, edited, { chat }] = [text.value.trim(), this.#edited, this.#place()];
    if (!(words || this.#pasted) || !chat) return;
    this.#write("");
    if (edited) this.#send(() => act(chat.key, "edit", { message: edited.message_id, text: words }), words);
    else this.say(words);
  }

  #sendFiles(files) {
    const { chat, thread } = this.#place();
    for (const file of files) {
      const caption = text.value.trim();
      this.#write("");
      this.#send(() => upload(chat.key, file, { thread, caption }), caption);
    }
    picker.value = "";
  }

  // One at a time, to keep their order. Words that could not be sent go back in the box.
  #send(request, words) {
    this.cancel();
    byId("scroller").scrollTop = 0;
    this.#sending = this.#sending.then(request).then((answer) => answer || this.#write(text.value || words));
  }

  #refer(title, message) {
    this.cancel();
    fill(context.firstElementChild, quote(title, message));
    context.hidden = false;
    text.focus();
  }

  #write(words) {
    if (text.value !== words) text.value = words;
    text.style.height = "auto";
    text.style.height = `${text.scrollHeight}px`;
    const commands = new Map(this.#place().chat?.commands.map((each) => [`/${each.command}`, each.description]));
    const offered = [...commands].filter(([name]) => words && name.startsWith(words));
    const entry = ([name, description]) =>
      element("button", { type: "button", onclick: () => (this.#write(""), this.say(name)) }, element("b", {}, name), description);
    fill(menu, offered.map(entry)).hidden = !offered.length;
  }
}
