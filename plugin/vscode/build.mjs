// Packs the extension into OUTDIR/xplainer.vsix: `npm run build -- OUTDIR`.
import { copyFile, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

const root = fileURLToPath(new URL(".", import.meta.url));
const outdir = resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? ".");
const packagePath = join(outdir, "xplainer.vsix");
// The Python package holds the one version number.
const [, version] = (await readFile(join(root, "../../python/xplainer/__init__.py"), "utf8")).match(
  /^__version__ = "(.*)"/m,
);
const { scripts, dependencies, devDependencies, ...manifest } = JSON.parse(await readFile(join(root, "package.json")));

const stage = await mkdtemp(join(tmpdir(), "xplainer-vsix-"));
try {
  await build({
    absWorkingDir: root,
    entryPoints: ["src/extension.ts"],
    outdir: stage,
    bundle: true,
    platform: "node",
    target: "node20",
    external: ["vscode"],
    logLevel: "warning",
  });
  await writeFile(join(stage, "package.json"), JSON.stringify({ ...manifest, version, files: ["*"] }));
  await copyFile(join(root, "README.md"), join(stage, "README.md"));
  await copyFile(join(root, "node_modules/diff/LICENSE"), join(stage, "diff-LICENSE.txt"));
  await mkdir(outdir, { recursive: true });
  await createVSIX({
    cwd: stage,
    packagePath,
    dependencies: false,
    allowMissingRepository: true,
    skipLicense: true,
    rewriteRelativeLinks: false,
  });
} finally {
  await rm(stage, { recursive: true });
}
