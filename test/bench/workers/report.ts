// Loaded into every measured process, to write its figures to descriptor 3 as it exits.
import { readFileSync, writeSync } from 'node:fs';

const figures: Record<string, unknown> = {};

export const report = (more: object) => void Object.assign(figures, more);
export const readJob = () => JSON.parse(readFileSync(process.argv[2]!, 'utf8'));

export function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Calls `step` for a while to warm up, then reports how many calls a CPU-second allows. */
export function reportRate(step: (index: number) => unknown) {
  let perSecond = 0;
  for (const budget of [400, 800]) {
    const started = cpuMs();
    let count = 0;
    while (cpuMs() - started < budget) for (const end = count + 200; count < end;) step(count++);
    perSecond = (count * 1000) / (cpuMs() - started);
  }
  report({ 'per CPU-second': perSecond });
}

process.on('exit', () => {
  const whole = { 'CPU ms': cpuMs(), 'peak MB': process.resourceUsage().maxRSS / 1024 };
  writeSync(3, JSON.stringify({ ...whole, ...figures }));
});
