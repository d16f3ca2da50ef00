import { toast } from "./widgets.js";

export const fileUrl = (chatKey, file) => `chats/${chatKey}/files/${file.file_id}`;

// Resolves to the answer, or to undefined once the failure has been shown.
async function post(path, body) {
  const response = await fetch(path, { method: "POST", body }).catch(() => null);
  if (response?.ok) return response.json();
  toast(response ? await response.text() : "The sandbox is not running.");
}

export const act = (chatKey, action, details) => post(`chats/${chatKey}/${action}`, JSON.stringify(details));

export const upload = (chatKey, file, details) =>
  post(`chats/${chatKey}/files?${new URLSearchParams({ name: file.name, ...details })}`, file);
