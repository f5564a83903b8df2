// Sends dropped files to the server, which keeps them outside the logdir.
import { post } from "../../api/client";
import { sum } from "../../lib/numbers";

// The most that the server takes in one request, as do many proxies.
const PIECE_BYTES = 1 << 20;

export interface Dropped {
  path: string;
  file: File;
}

async function childrenOf(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const all: FileSystemEntry[] = [];
  for (;;) {
    const some = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (some.length === 0) return all;
    all.push(...some);
  }
}

/** Hidden files are left out of a folder, as the search for runs leaves them out. */
async function filesIn(entry: FileSystemEntry): Promise<Dropped[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const children = await childrenOf(entry as FileSystemDirectoryEntry);
  return (await Promise.all(children.filter(({ name }) => !name.startsWith(".")).map(filesIn))).flat();
}

export function fromFiles(files: Iterable<File>): Dropped[] {
  return [...files].map((file) => ({ path: file.name, file }));
}

/** Call it during the drop event, after which the browser empties `transfer`. */
export async function fromTransfer(transfer: DataTransfer): Promise<Dropped[]> {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return fromFiles(transfer.files);
  return (await Promise.all(entries.map(filesIn))).flat();
}

export function titleOf(dropped: Dropped[]): string {
  const tops = [...new Set(dropped.map(({ path }) => path.split("/")[0]))];
  return tops.length === 1 && tops[0] ? tops[0] : `${tops.length} files`;
}

/** Returns the name of the run that they make. */
export async function upload(
  dropped: Dropped[],
  signal: AbortSignal,
  report: (percent: number) => void,
): Promise<string> {
  const size = sum(dropped, ({ file }) => file.size);
  const id = await post<string>("drop/begin", { size });
  let sent = 0;
  try {
    for (const { path, file } of dropped) {
      for (let offset = 0; offset < Math.max(file.size, 1); offset += PIECE_BYTES) {
        const piece = await file.slice(offset, offset + PIECE_BYTES).arrayBuffer();
        await post("drop/piece", { id, file: path, offset }, piece);
        signal.throwIfAborted();
        sent += piece.byteLength;
        report((100 * sent) / Math.max(size, 1));
      }
    }
  } catch (error) {
    // If this fails too, the server clears it away later.
    await post("drop/abandon", { id }).catch(() => {});
    throw error;
  }
  return post<string>("drop/finish", { id, title: titleOf(dropped) });
}
