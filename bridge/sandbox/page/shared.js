// Draws what a message shares, other than words or a file: a poll, a place, a contact or a die.

import { element } from "./dom.js";
import { act } from "./server.js";

// In one line. Undefined for any other message.
export function sharedLine({ poll, venue, location, contact, dice }) {
  if (poll) return `📊 ${poll.question}`;
  if (venue) return `📍 ${venue.title}, ${venue.address}`;
  if (location) return `📍 ${location.live_period ? "Live: " : ""}${location.latitude}, ${location.longitude}`;
  if (contact) return `👤 ${[contact.first_name, contact.last_name, contact.phone_number].filter(Boolean).join(" ")}`;
  if (dice) return `${dice.emoji} ${dice.value}`;
}

export function drawShared(shown) {
  const line = sharedLine(shown.message);
  return line && element("div", { className: "shared" }, line, shown.message.poll && drawOptions(shown));
}

function drawOptions({ chatKey, message, ownVote = [] }) {
  const { poll } = message;
  const disabled = poll.is_closed || (ownVote.length > 0 && !poll.allows_revoting);
  const options = poll.options.map((option, at) => {
    const isChosen = ownVote.includes(at);
    const others = poll.allows_multiple_answers ? ownVote.filter((each) => each !== at) : [];
    const onclick = () => act(chatKey, "vote", { message: message.message_id, options: isChosen ? others : [...others, at] });
    const count = element("span", {}, String(option.voter_count));
    return element("button", { onclick, disabled, ariaPressed: String(isChosen) }, option.text, count);
  });
  return [...options, element("small", {}, poll.is_closed ? "Closed" : poll.is_anonymous ? "Anonymous" : "Not anonymous")];
}
