import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const projectRoot = fileURLToPath(new URL('../..', import.meta.url));

// npm puts this checkout's tools on the PATH, which would hide a set-up that installs nothing.
const path = (process.env.PATH ?? '')
  .split(delimiter)
  .filter((dir) => !dir.includes('node_modules'));

const userEnv = {
  ...process.env,
  PATH: path.join(delimiter),
  NODE_ENV: undefined,
  NODE_PATH: undefined,
  NO_COLOR: '1',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_prefer_offline: 'true',
};

/** Runs a program as a user would. A failure rejects with all that it printed. */
export async function run(cwd: string, [program, ...args]: string[], env: NodeJS.ProcessEnv = {}) {
  const options = { cwd, env: { ...userEnv, ...env }, maxBuffer: 2 ** 26 };
  return promisify(execFile)(program!, args, options).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
}

/** Commits the working tree, as it is now, to a new repository. */
export async function snapshotRepository(folder: string) {
  const list = ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  for (const file of (await run(projectRoot, list)).stdout.split('\0').filter(Boolean)) {
    if (existsSync(join(projectRoot, file))) cpSync(join(projectRoot, file), join(folder, file));
  }
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'];
  const git = ['git', ...settings.flatMap((setting) => ['-c', setting])];
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Snapshot']]) {
    await run(folder, [...git, ...args]);
  }
}

/** The environment of a machine with only Node, npm and a shell, made in the given folder. */
export function bareMachine(folder: string): NodeJS.ProcessEnv {
  mkdirSync(folder);
  for (const name of ['node', 'npm', 'sh']) {
    const program = path.map((dir) => join(dir, name)).find((file) => existsSync(file));
    symlinkSync(realpathSync(program!), join(folder, name));
  }
  const unset = ['CI', 'KUBEBUILDER_ASSETS', 'KUBE_APPLY_TEST_SERVER', 'KUBE_APPLY_CORPUS'];
  const without = Object.fromEntries(unset.map((name) => [name, undefined]));
  return { ...without, PATH: folder, XDG_CACHE_HOME: join(folder, 'cache') };
}
