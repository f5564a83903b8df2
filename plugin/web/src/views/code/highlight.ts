import { classHighlighter, highlightCode } from "@lezer/highlight";
import { parser } from "@lezer/python";

export type Token = [text: string, classes: string];

/** A file's lines, in pieces to colour if it is Python. */
export function tokenLines(path: string, text: string): Token[][] {
  const code = text.replaceAll("\r\n", "\n").replace(/\n$/, "");
  if (!path.endsWith(".py")) return code.split("\n").map((line) => [[line, ""]]);
  const lines: Token[][] = [[]];
  const put = (piece: string, classes: string) => lines.at(-1)?.push([piece, classes]);
  highlightCode(code, parser.parse(code), classHighlighter, put, () => lines.push([]));
  return lines;
}
