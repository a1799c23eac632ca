/** Adding a text or a saved model: pasted, chosen, or dropped anywhere on the page. */

import { type Card, upload } from "../api";
import { byId, input, say } from "../dom";

export function acceptOwnText(maxBytes: number, use: (card: Card) => void): void {
  const dialog = byId<HTMLDialogElement>("own-text");
  const status = byId("upload-status");
  const chooser = input("file");

  async function send(content: Blob, name: string, encoding: string): Promise<void> {
    if (!dialog.open) dialog.showModal();
    say(status, `Reading ${name}…`);
    try {
      if (content.size > maxBytes) {
        throw new Error(`${name} is over ${maxBytes / 1e6} MB: open it with “gramwalk explore FILE”.`);
      }
      await content
        .slice(0, 1)
        .arrayBuffer()
        .catch(() => {
          throw new Error(`${name} cannot be read. If it is a folder, open it with “gramwalk explore FOLDER”.`);
        });
      use(await upload(content, name, input("tokenizer").value, encoding));
      say(status, "");
      dialog.close();
    } catch (error) {
      say(status, (error as Error).message);
    }
  }

  function sendFiles(files?: FileList | null): void {
    const [file, another] = files ?? [];
    if (another) {
      if (!dialog.open) dialog.showModal();
      say(status, "Add one file at a time, or put them in a folder and run “gramwalk explore FOLDER”.");
    } else if (file) send(file, file.name, input("encoding").value);
  }

  byId("add-text").addEventListener("click", () => dialog.showModal());
  byId("use-pasted").addEventListener("click", () =>
    send(new Blob([input("pasted").value]), `Pasted text: ${input("pasted").value.trim().slice(0, 12)}…`, "utf-8"),
  );
  chooser.addEventListener("change", () => {
    sendFiles(chooser.files);
    chooser.value = ""; // so that the same file can be chosen again, with another encoding
  });
  for (const kind of ["dragover", "drop"] as const) {
    addEventListener(kind, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      if (kind === "drop") sendFiles(event.dataTransfer.files);
    });
  }
}
