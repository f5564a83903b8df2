// One `xplainer view`. docs/page-api.md has what it promises an editor.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createInterface } from "node:readline";

const KEPT_CHARACTERS = 2000;

export class Server {
  /** Why it is not running, once it is not. */
  readonly ended: Promise<Error>;
  readonly address: Promise<URL>;
  private readonly process: ChildProcessWithoutNullStreams;

  constructor(program: string, path: string, sourceRoot?: string) {
    const options = sourceRoot ? ["--source-root", sourceRoot] : [];
    // It ends with its stdin, and so with us, however we end.
    this.process = spawn(program, ["view", "--port=0", ...options, "--", path], {
      env: { ...process.env, XPLAINER_EMBEDDED: "1" },
    });
    let said = "";
    this.process.stderr.setEncoding("utf8").on("data", (text) => {
      said = (said + text).slice(-KEPT_CHARACTERS);
    });
    this.ended = new Promise((resolve) => {
      this.process.on("error", resolve).on("close", (status, signal) => {
        resolve(new Error(`${said}${program} ${signal ? `was ended by ${signal}` : `ended with status ${status}`}.`));
      });
    });
    this.address = new Promise((resolve, reject) => {
      this.ended.then(reject);
      createInterface(this.process.stdout).once("line", (line) => {
        const [address] = line.match(/http:\/\/127\.0\.0\.1:\d+\/\w+\//) ?? [];
        if (address) return resolve(new URL(address));
        reject(new Error(`${program} is too old for this extension, or is not xplainer.`));
        this.stop();
      });
    });
  }

  async get<T>(route: string, params: Record<string, string>): Promise<T> {
    const response = await fetch(new URL(`api/${route}?${new URLSearchParams(params)}`, await this.address));
    const body = (await response.json()) as T & { error?: string };
    if (!response.ok) throw new Error(body.error);
    return body;
  }

  stop(): void {
    this.process.kill();
  }
}
