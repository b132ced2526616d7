// Writes generated/v1.NN from a real API server of that release, with alpha and beta APIs on.
//   npm run generate -- 1.34.3     adds or regenerates one version, and records its release
//   npm run generate               regenerates every recorded version
//   npm run generate -- --check    fails on drift, and writes nothing
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { generate } from '../generator/index.js';
import { startApiServer } from '../test/support/api-server.js';

const root = fileURLToPath(new URL('../generated', import.meta.url));
const releasesFile = fileURLToPath(new URL('releases.json', import.meta.url));

function folderOf(release: string): string {
  return `v${release.split('.', 2).join('.')}`;
}

/** Whether the version's folder was up to date. */
async function generateRelease(release: string, check: boolean): Promise<boolean> {
  const server = await startApiServer({ release, allApis: true });
  try {
    const { files, kinds, changes } = await generate({
      out: join(root, folderOf(release)),
      cluster: server.access,
      check,
      // A built-in API that is odd or unavailable would be bundled wrong.
      onWarning: (message) => {
        throw new Error(`Kubernetes ${release}: ${message}`);
      },
    });
    for (const { change, path } of changes) console.log(`${change} ${folderOf(release)}/${path}`);
    const outcome = `${changes.length} files ${check ? 'differ' : 'changed'}`;
    console.log(`Kubernetes ${release}: ${kinds} kinds in ${files.length} modules; ${outcome}`);
    return changes.length === 0;
  } finally {
    await server.stop();
  }
}

function record(release: string): void {
  const others = recordedReleases().filter((other) => folderOf(other) !== folderOf(release));
  const releases = [...others, release].sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  writeFileSync(releasesFile, `[${releases.map((one) => `"${one}"`).join(', ')}]\n`);
}

function recordedReleases(): string[] {
  return JSON.parse(readFileSync(releasesFile, 'utf8'));
}

const { values, positionals } = parseArgs({
  options: { check: { type: 'boolean', default: false } },
  allowPositionals: true,
});
const malformed = positionals.find((release) => !/^1\.\d+\.\d+$/.test(release));
if (malformed !== undefined) {
  console.error(`Name a whole release, such as 1.34.3, instead of "${malformed}".`);
  process.exit(2);
}

for (const release of positionals.length ? positionals : recordedReleases()) {
  const upToDate = await generateRelease(release, values.check);
  if (!values.check) record(release);
  else if (!upToDate) process.exitCode = 1;
}

const recorded = recordedReleases().map(folderOf);
for (const folder of existsSync(root) ? readdirSync(root) : []) {
  if (!/^v\d/.test(folder) || recorded.includes(folder)) continue;
  console.error(
    `generated/${folder} has no release in scripts/releases.json, so nothing checks it.`,
  );
  process.exitCode = 1;
}
