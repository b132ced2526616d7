import { readFileSync } from 'node:fs';
import { readJob, report } from './report.js';

const { sides, bare } = readJob();

/** How many scalars differ between two values of one structure. */
function differences(left: unknown, right: unknown): number {
  if (typeof left !== 'object' || left === null) return Number(left !== right);
  let count = 0;
  for (const key in left) count += differences(left[key as never], (right as object)[key as never]);
  return count;
}

if (bare) {
  const [left, right] = sides.map((path: string) => JSON.parse(readFileSync(path, 'utf8')));
  report({ result: differences(left, right) });
} else {
  const { compare } = await import('kube-apply/generator');
  report({ result: (await compare(sides[0], sides[1])).changes.length });
}
