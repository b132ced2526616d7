// npm run bench -- [ROW...] [--runs N] [--only TITLE] [--baseline CHECKOUT]
import { type ApiServer, startApiServer } from 'kube-apply/testing';
import { cpus, totalmem } from 'node:os';
import { chosenRows, flags, prepare } from './harness.js';
import { applySet, applySetCrds, applySetMixed } from './rows/apply-set.js';
import * as caches from './rows/caches.js';
import * as cel from './rows/cel.js';
import * as cluster from './rows/cluster.js';
import * as connections from './rows/connections.js';
import * as controllers from './rows/controllers.js';
import * as fake from './rows/fake.js';
import * as generate from './rows/generate.js';
import * as local from './rows/local.js';
import * as manifests from './rows/manifests.js';
import * as operator from './rows/operator.js';

const rows: Record<string, (server: ApiServer) => Promise<void>> = {
  ...local,
  ...generate,
  ...manifests,
  ...cel,
  ...fake,
  ...cluster,
  ...connections,
  ...{ applySet, applySetMixed, applySetCrds },
  ...caches,
  ...controllers,
  ...operator,
};
const unknown = chosenRows.find((name) => !(name in rows));
if (unknown)
  throw new Error(`There is no row "${unknown}". There are: ${Object.keys(rows).join(', ')}.`);

const machine = `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(`Node ${prepare()} on ${machine}; median (range) of ${flags.runs} runs.\n`);
for (const name of chosenRows.length > 0 ? chosenRows : Object.keys(rows)) {
  const row = rows[name]!;
  // A fresh server for each row that takes one, so that none pays for the objects of another.
  const server = row.length > 0 ? await startApiServer() : undefined;
  await row(server!).finally(() => server?.stop());
}
