import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isObject } from '../../src/internal/json.js';
import { GenerateError } from '../errors.js';

const configurationFile = /^(?:\.prettierrc(?:\.\w+)?|prettier\.config\.\w+|package\.yaml)$/;

/** Whether a folder may configure prettier. Prettier has the last word, but is slow to load. */
function mayConfigure(folder: string): boolean {
  try {
    const names = readdirSync(folder);
    if (names.some((name) => configurationFile.test(name))) return true;
    if (!names.includes('package.json')) return false;
    const manifest: unknown = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    return isObject(manifest) && manifest.prettier !== undefined;
  } catch {
    // The output folder may not exist yet, and those above it need not be ours to read.
    return false;
  }
}

function mayBeConfigured(folder: string): boolean {
  const parent = dirname(folder);
  return mayConfigure(folder) || (parent !== folder && mayBeConfigured(parent));
}

/** The files as prettier prints them, where the folder or one above it has a configuration. */
export async function formatFiles(
  folder: string,
  files: ReadonlyMap<string, string>,
  onFile: (path: string, done: number, total: number) => void,
): Promise<ReadonlyMap<string, string>> {
  if (!mayBeConfigured(resolve(folder))) return files;
  const prettier = await import('prettier');
  await prettier.clearConfigCache();
  const formatted = new Map<string, string>();
  for (const [path, text] of files) {
    onFile(path, formatted.size, files.size);
    const filepath = resolve(folder, path);
    try {
      const options = await prettier.resolveConfig(filepath, { editorconfig: true });
      // A pragma would go before the header, by which the next run knows its own files.
      const overrides = { filepath, insertPragma: false };
      formatted.set(
        path,
        options ? await prettier.format(text, { ...options, ...overrides }) : text,
      );
    } catch (cause) {
      const [reason = ''] = (cause as Error).message.split('\n');
      throw new GenerateError(`prettier failed on ${join(folder, path)}: ${reason}`, { cause });
    }
  }
  return formatted;
}
