import * as fs from 'node:fs';

/** Whether a new file with the same owner and mode is known to give nobody more access. */
function canBeSwapped({ mode, nlink }: fs.Stats): boolean {
  // With an access control list, the group's bits are a mask and not the group's own rights.
  const groupHasMore = ((mode >> 3) & ~mode & 0o7) !== 0;
  return process.platform !== 'win32' && nlink === 1 && !groupHasMore;
}

/** Puts a new file in the place of the old one, in one step. It fails for a mounted file. */
function swap(target: string, { mode, uid, gid }: fs.Stats, content: Buffer): boolean {
  const draft = `${target}.${crypto.randomUUID()}.tmp`;
  try {
    fs.writeFileSync(draft, content, { flag: 'wx', mode: 0o600, flush: true });
    fs.chownSync(draft, uid, gid);
    fs.chmodSync(draft, mode & 0o777);
    fs.renameSync(draft, target);
    return true;
  } catch {
    fs.rmSync(draft, { force: true });
    return false;
  }
}

/** Overwrites a file without ever emptying it. After each step it is a whole kubeconfig. */
function overwrite(target: string, { size }: fs.Stats, content: Buffer): void {
  const blankLines = (count: number): Buffer => Buffer.alloc(Math.max(0, count), '\n');
  // A full disk fails here, before anything has changed but blank lines at the end.
  fs.appendFileSync(target, blankLines(content.length - size));
  const padded = Buffer.concat([content, blankLines(size - content.length)]);
  fs.writeFileSync(target, padded, { flag: 'r+', flush: true });
  fs.truncateSync(target, content.length);
}

/**
 * Gives a kubeconfig new content under kubectl's lock, and keeps its links and permissions. Nothing
 * here waits, so that an exit cannot leave the lock behind.
 *
 * @returns False if the file is locked, or no longer holds what is expected.
 */
export function replaceKubeconfig(path: string, expected: Buffer, text: string): boolean {
  const lock = `${path}.lock`;
  const target = fs.realpathSync(path);
  const stats = fs.statSync(target);
  if ((stats.mode & 0o222) === 0) throw new Error('it is read-only');
  fs.accessSync(target, fs.constants.W_OK);
  try {
    fs.writeFileSync(lock, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
  try {
    if (!fs.readFileSync(target).equals(expected)) return false;
    const content = Buffer.from(text);
    if (!canBeSwapped(stats) || !swap(target, stats, content)) overwrite(target, stats, content);
    return true;
  } finally {
    fs.rmSync(lock, { force: true });
  }
}
