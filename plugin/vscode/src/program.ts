// Finds the xplainer program.
import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import type { PythonExtension } from "@vscode/python-extension";
import { extensions, type Uri, workspace } from "vscode";

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

async function selectedPython(folder?: Uri): Promise<string | undefined> {
  const environments = (await extensions.getExtension<PythonExtension>("ms-python.python")?.activate())?.environments;
  const selected = await environments?.resolveEnvironment(environments.getActiveEnvironmentPath(folder));
  return selected?.executable.uri?.fsPath;
}

export async function findProgram(folder?: Uri): Promise<string> {
  // A Python extension that fails has said so itself.
  const python = await selectedPython(folder).catch(() => undefined);
  const besidePython = python && join(dirname(python), "xplainer");
  if (besidePython && isProgram(besidePython)) return besidePython;

  const setting = workspace.getConfiguration("xplainer", folder).get<string>("path");
  if (setting) {
    const path = resolve(folder?.fsPath ?? homedir(), setting.replace(/^~(?=\/)/, homedir()));
    if (isProgram(path)) return path;
    throw new Error(`The setting xplainer.path names ${path}, which is not a program.`);
  }

  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const onPath = folders.map((it) => join(it, "xplainer")).find(isProgram);
  if (onPath) return onPath;
  const where = python ? `is neither in the environment of ${python} nor on the PATH` : "is not on the PATH";
  throw new Error(
    `xplainer ${where}. Select a Python environment that has it installed, or set xplainer.path to the program.`,
  );
}
