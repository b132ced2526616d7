// npm run bench -- [ROW...] [--runs N] [--only TITLE]
import { cpus, totalmem } from 'node:os';
import { type ApiServer, startApiServer } from '../support/api-server.js';
import { chosenRows, flags, prepare } from './harness.js';
import * as clusterRows from './rows/cluster.js';
import { generate } from './rows/generate.js';
import * as localRows from './rows/local.js';

const rows: Record<string, (server: ApiServer) => Promise<void>> = {
  ...localRows,
  generate,
  ...clusterRows,
};
const unknown = chosenRows.find((name) => !(name in rows));
if (unknown)
  throw new Error(`There is no row "${unknown}". There are: ${Object.keys(rows).join(', ')}.`);

const machine = `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(`Node ${prepare()} on ${machine}; median (range) of ${flags.runs} runs.\n`);
for (const name of chosenRows.length > 0 ? chosenRows : Object.keys(rows)) {
  // A fresh server for each row, so that none pays for the objects of another.
  const server = name in localRows ? undefined : await startApiServer();
  await rows[name]!(server!).finally(() => server?.stop());
}
