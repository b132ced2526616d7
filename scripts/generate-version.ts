import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Releases } from './releases.js';

const usage = `Writes generated/v1.NN, and records its source in scripts/releases.json.
  npm run generate -- 1.34.3                   from a real API server of that release
  npm run generate -- 1.36 URL                 from an OpenAPI document
  npm run generate -- 1.36 FILE --origin URL   from a copy of one
  npm run generate                             every recorded version
With --check it fails on drift, and writes nothing.`;

const { values, positionals } = parseArgs({
  options: { check: { type: 'boolean', default: false }, origin: { type: 'string' } },
  allowPositionals: true,
});
const corpus = process.env.KUBE_APPLY_CORPUS;
const releases = new Releases({
  root: join(import.meta.dirname, '../generated'),
  recordFile: join(import.meta.dirname, 'releases.json'),
  documents: corpus && join(corpus, 'releases'),
  check: values.check,
  log: console.log,
});

function run([version, document, extra]: string[]): Promise<boolean> {
  if (version === undefined) return releases.all();
  if (document === undefined && /^1\.\d+\.\d+$/.test(version)) return releases.fromServer(version);
  if (document !== undefined && extra === undefined && /^1\.\d+$/.test(version)) {
    return releases.fromDocument(version, document, values.origin);
  }
  console.error(usage);
  process.exit(2);
}

if (!(await run(positionals))) process.exitCode = 1;
