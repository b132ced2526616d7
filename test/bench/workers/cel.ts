import { validate } from 'kube-apply';
import { readManifests } from 'kube-apply/manifest';
import { readJob, report } from './report.js';

const { folder, kinds, checks } = readJob();
const objects = await readManifests(folder);
let valid = objects;
if (checks) {
  const { Route } = await import(kinds);
  const cel = checks === 'cel' ? (await import('kube-apply/cel')).cel : undefined;
  valid = objects.filter((object) => validate(Route, object, { as: 'full', cel }).length === 0);
}
report({ result: valid.length });
