import { join } from 'node:path';
import { generatedHeader } from './emit/header.js';
import { GenerateError } from './errors.js';
import { namesFile } from './names-file.js';
import { readExisting } from './read-existing.js';

/** One way in which the output folder differs from what its sources give. */
export interface FileChange {
  /** Relative to the output folder, with forward slashes. */
  readonly path: string;
  readonly change: 'add' | 'update' | 'remove';
}

/** Git may check files out with CRLF, which is no change. */
function withLineFeeds(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

function isGenerated(text: string): boolean {
  return withLineFeeds(text).startsWith(generatedHeader.trimEnd());
}

/**
 * What must change for a folder to hold `files`. A file is overwritten only if it has the header,
 * and removed only if the last run also listed it: a user's copy of a module has the header too.
 */
export function planChanges(
  folder: string,
  files: ReadonlyMap<string, string>,
  stale: readonly string[],
): FileChange[] {
  const changes: FileChange[] = [];
  for (const [path, text] of files) {
    const existing = readExisting(join(folder, path));
    if (existing === undefined) changes.push({ path, change: 'add' });
    else if (path !== namesFile && !isGenerated(existing)) {
      throw new GenerateError(
        `${join(folder, path)} is in the way: kube-apply did not write it; move it, or choose another folder`,
      );
    } else if (withLineFeeds(existing) !== withLineFeeds(text)) {
      changes.push({ path, change: 'update' });
    }
  }
  for (const path of stale) {
    if (isGenerated(readExisting(join(folder, path)) ?? '')) {
      changes.push({ path, change: 'remove' });
    }
  }
  return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
}
