import { accessSync, constants, statSync } from 'node:fs';
import { posix, win32 } from 'node:path';

/** What to give `spawn`. */
export interface CommandLine {
  readonly file: string;
  readonly args: readonly string[];
  readonly windowsVerbatimArguments?: boolean;
}

/** The machine on which a command is looked up. */
export interface Machine {
  readonly isWindows: boolean;
  readonly env: NodeJS.ProcessEnv;
  canRun(path: string): boolean;
}

const thisMachine: Machine = {
  isWindows: process.platform === 'win32',
  env: process.env,
  canRun(path) {
    try {
      accessSync(path, constants.X_OK);
      return statSync(path).isFile();
    } catch {
      return false;
    }
  },
};

/** As Go's `exec.LookPath`: in our own PATH, not the plugin's, and never in the working folder. */
function lookPath(command: string, machine: Machine): string | undefined {
  const { isWindows, env } = machine;
  const path = isWindows ? win32 : posix;
  const isBare = path.basename(command) === command;
  if (!isBare && !isWindows) return command;
  const folders = (env.PATH ?? '')
    .split(path.delimiter)
    .map((folder) => folder.replace(/^"(.*)"$/, '$1'));
  const stems = isBare
    ? folders
        .filter((folder) => path.isAbsolute(folder))
        .map((folder) => path.join(folder, command))
    : [command];
  const endings = isWindows
    ? (env.PATHEXT || '.com;.exe;.bat;.cmd').toLowerCase().split(';')
    : [''];
  if (isWindows && path.extname(command)) endings.unshift('');
  return stems
    .flatMap((stem) => endings.map((ending) => stem + ending))
    .find((file) => machine.canRun(file));
}

function quoteForCmd(word: string): string {
  // Even between quotes, cmd.exe gives these a meaning that no escape removes.
  if (/["%\r\n]/.test(word)) {
    throw new Error('a batch file cannot be given ", % or a line break in its path or arguments');
  }
  return `"${word.replace(/\\+$/, '$&$&')}"`;
}

/** How to start a command as client-go would, or `undefined` if there is no such program. */
export function findCommand(
  command: string,
  args: readonly string[],
  machine: Machine = thisMachine,
): CommandLine | undefined {
  const file = lookPath(command, machine);
  if (file === undefined) return undefined;
  if (!machine.isWindows || !/\.(cmd|bat)$/i.test(file)) return { file, args };
  // Node refuses to start a batch file except through the command interpreter.
  const line = [file, ...args].map(quoteForCmd).join(' ');
  return {
    file: machine.env.ComSpec || 'cmd.exe',
    args: ['/d', '/v:off', '/s', '/c', `"${line}"`],
    windowsVerbatimArguments: true,
  };
}
