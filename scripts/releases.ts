import { createHash } from 'node:crypto';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { sortedObject } from '../generator/emit/names.js';
import { generate, type GenerateOptions } from '../generator/index.js';
import { readText } from '../src/manifest/read-documents.js';
import { startApiServer } from '../src/testing/index.js';

/** Where a bundled version comes from: a release of kube-apiserver, or an OpenAPI document. */
type Release = { server: string } | { source: string; sha256: string };

export interface ReleasesOptions {
  /** Holds a folder for each version. */
  root: string;
  /** The file that records each version's source. */
  recordFile: string;
  /** A folder that may hold the documents, as `v1.36.json`. */
  documents?: string | undefined;
  check: boolean;
  log(line: string): void;
}

const isUrl = (input: string) => /^https?:\/\//.test(input);
const digestOf = (text: string) => createHash('sha256').update(text).digest('hex');

/** What is recorded of a source: no credentials, and no path of this machine. */
function publicName(input: string): string {
  if (!isUrl(input)) return basename(input);
  const { origin, pathname } = new URL(input);
  return origin + pathname;
}

/** The bundled Kubernetes versions. Each method tells whether what it looked at was in order. */
export class Releases {
  readonly #options: ReleasesOptions;
  readonly #recorded: Record<string, Release>;

  constructor(options: ReleasesOptions) {
    this.#options = options;
    this.#recorded = JSON.parse(readFileSync(options.recordFile, 'utf8'));
  }

  /** Generates a version from a real server of a release such as `1.34.3`, with every API on. */
  async fromServer(release: string): Promise<boolean> {
    const server = await startApiServer({ release, allApis: true });
    try {
      const version = release.split('.', 2).join('.');
      return await this.#generate(version, { cluster: server.access }, { server: release });
    } finally {
      await server.stop();
    }
  }

  /**
   * Generates a version from an OpenAPI document in a file or at a URL.
   *
   * @param origin Where the document was published, if `input` is a copy.
   */
  async fromDocument(version: string, input: string, origin?: string): Promise<boolean> {
    const text = await readText(input);
    const sha256 = digestOf(text);
    const known = this.#recorded[version];
    const isKnown = known && 'sha256' in known && known.sha256 === sha256;
    const source = origin === undefined && isKnown ? known.source : publicName(origin ?? input);
    if (!/"enum":\s*\[/.test(text)) {
      this.#options.log(`warning: ${input} lists no enums, so those fields will take any string.`);
    }
    // A copy, so that what is generated is what was hashed.
    const scratch = mkdtempSync(join(tmpdir(), 'kube-apply-release-'));
    try {
      const copy = join(scratch, `v${version}.json`);
      writeFileSync(copy, text);
      return await this.#generate(version, { sources: [copy] }, { source, sha256 });
    } finally {
      rmSync(scratch, { recursive: true });
    }
  }

  /** Generates every recorded version whose source is at hand. Nothing is downloaded for a document. */
  async all(): Promise<boolean> {
    const { root, log } = this.#options;
    const results: boolean[] = [];
    for (const [version, release] of Object.entries(this.#recorded)) {
      results.push(
        await ('server' in release
          ? this.fromServer(release.server)
          : this.#fromCopy(version, release)),
      );
    }
    const strays = readdirSync(root).filter(
      (folder) => /^v\d/.test(folder) && !Object.hasOwn(this.#recorded, folder.slice(1)),
    );
    for (const folder of strays) log(`${folder} has no recorded source, so nothing checks it.`);
    return results.every(Boolean) && strays.length === 0;
  }

  async #fromCopy(version: string, { source, sha256 }: Extract<Release, { source: string }>) {
    const { documents, log } = this.#options;
    const path = documents && join(documents, `v${version}.json`);
    if (!path || !existsSync(path)) {
      log(`SKIPPED: Kubernetes ${version}, since its document is not at hand. It is ${source}`);
      return true;
    }
    if (digestOf(await readText(path)) === sha256) return this.fromDocument(version, path);
    log(`Kubernetes ${version}: ${path} is not the recorded document, whose SHA-256 is ${sha256}.`);
    return false;
  }

  async #generate(version: string, from: Partial<GenerateOptions>, release: Release) {
    const { root, recordFile, check, log } = this.#options;
    const { files, kinds, changes } = await generate({
      ...from,
      out: join(root, `v${version}`),
      check,
      // A built-in API that is odd or unavailable would be bundled wrong.
      onWarning: (message) => {
        throw new Error(`Kubernetes ${version}: ${message}`);
      },
    });
    for (const { change, path } of changes) log(`${change} v${version}/${path}`);
    const outcome = `${changes.length} files ${check ? 'differ' : 'changed'}`;
    log(`Kubernetes ${version}: ${kinds} kinds in ${files.length} modules; ${outcome}`);
    if (check) return changes.length === 0;
    this.#recorded[version] = release;
    const sorted = sortedObject(Object.entries(this.#recorded));
    writeFileSync(recordFile, `${JSON.stringify(sorted, null, 2)}\n`);
    return true;
  }
}
