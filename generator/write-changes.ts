import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { GenerateError } from './errors.js';
import { namesFile } from './names-file.js';
import type { FileChange } from './plan-changes.js';

/**
 * Makes all the changes or none. New text is first written to a staging folder, so that a full disk
 * harms nothing; old files are then moved aside, so that every step can be undone.
 */
export function writeChanges(
  folder: string,
  changes: readonly FileChange[],
  files: ReadonlyMap<string, string>,
): void {
  if (changes.length === 0) return;
  const undo: (() => void)[] = [];
  const makeFolder = (path: string): void => {
    const created = mkdirSync(path, { recursive: true });
    if (created) undo.push(() => rmSync(created, { recursive: true }));
  };
  const move = (from: string, to: string): void => {
    renameSync(from, to);
    undo.push(() => renameSync(to, from));
  };
  // Were the process killed midway, the old names file would still list what is stale.
  const ordered = changes.toSorted(
    (a, b) => Number(a.path === namesFile) - Number(b.path === namesFile),
  );

  try {
    makeFolder(folder);
    const staging = mkdtempSync(join(folder, '.kube-apply-'));
    const discardStaging = (): void => rmSync(staging, { recursive: true, force: true });
    undo.push(discardStaging);
    ordered.forEach(({ path }, index) => {
      const text = files.get(path);
      if (text !== undefined) writeFileSync(join(staging, `${index}.new`), text);
    });
    ordered.forEach(({ path, change }, index) => {
      const target = join(folder, path);
      makeFolder(dirname(target));
      if (change !== 'add') move(target, join(staging, `${index}.old`));
      if (change !== 'remove') move(join(staging, `${index}.new`), target);
    });
    discardStaging();
  } catch (cause) {
    for (const step of undo.reverse()) step();
    throw new GenerateError(`cannot write to ${folder}: ${(cause as Error).message}`, { cause });
  }
  removeEmptiedFolders(folder, changes);
}

function removeEmptiedFolders(folder: string, changes: readonly FileChange[]): void {
  const removed = changes.filter(({ change }) => change === 'remove');
  for (const group of new Set(removed.map(({ path }) => dirname(path)))) {
    const path = join(folder, group);
    if (lstatSync(path).isDirectory() && readdirSync(path).length === 0) rmdirSync(path);
  }
}
