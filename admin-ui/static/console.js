// @ts-check
// Conveniences only: every page works without this file.

/**
 * Copies the text beside a button. Where the clipboard is closed to the page, the
 * text is left selected.
 * @param {HTMLButtonElement} button
 */
async function copy(button) {
  const value = button.previousElementSibling;
  if (!value) return;
  getSelection()?.selectAllChildren(value);
  button.textContent = await navigator.clipboard.writeText(value.textContent ?? "").then(() => "Copied", () => "Selected");
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

for (const button of document.querySelectorAll("button")) {
  if ("copy" in button.dataset) {
    button.hidden = false;
    button.addEventListener("click", () => copy(button));
  }
}

// A chosen file's text goes into a field. FileReader follows a byte order mark, as in UTF-16.
for (const chooser of document.querySelectorAll("input")) {
  const field = document.getElementById(chooser.dataset.fills ?? "");
  if (!(field instanceof HTMLTextAreaElement)) continue;
  const reader = new FileReader();
  reader.addEventListener("load", () => (field.value = String(reader.result)));
  chooser.addEventListener("change", () => chooser.files?.[0] && reader.readAsText(chooser.files[0]));
  chooser.hidden = false;
}

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
for (const time of document.querySelectorAll("time")) {
  time.title += `\nYour time: ${localTime.format(new Date(time.dateTime))}`;
}

// A preview is of the grant as it was sent, so an edit makes it stale.
document.querySelector(".result-first > form")?.addEventListener("input", () => {
  const save = document.querySelector(".result-first > section button");
  if (save instanceof HTMLButtonElement) {
    save.disabled = true;
    save.textContent = "Preview again to save";
  }
});
