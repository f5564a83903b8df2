// The workspace's code as one run knows it. Only the server says which file a trace means.
import { relative } from "node:path";
import { type TextDocument, Uri, workspace } from "vscode";
import { movedLines } from "./moved-lines";

export class Sources {
  /** Each file as it was saved when first needed, which is the nearest to what ran that we have. */
  private readonly originals = new Map<string, Thenable<string | undefined>>();

  constructor(private readonly root: Uri) {}

  /** `path` is the server's, under the source root. */
  uriOf(path: string): Uri {
    return Uri.joinPath(this.root, path);
  }

  pathOf(uri: Uri): string | undefined {
    return uri.scheme === this.root.scheme ? relative(this.root.path, uri.path) : undefined;
  }

  /** From the run's line numbers to the document's, after any edits. */
  async linesNow(document: TextDocument): Promise<Map<number, number>> {
    const key = document.uri.toString();
    if (!this.originals.has(key)) {
      const read = workspace.fs.readFile(document.uri);
      this.originals.set(
        key,
        read.then(
          (bytes) => new TextDecoder().decode(bytes),
          () => undefined,
        ),
      );
    }
    const original = await this.originals.get(key);
    return movedLines(original ?? document.getText(), document.getText());
  }
}
