import { expect, it, vi } from 'vitest';

it('tells the two-manager story', async () => {
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  await import('../../examples/demo.js');
  const lines = log.mock.calls.map(([line]) => String(line).trim());
  log.mockRestore();
  expect(lines.filter((line) => line.startsWith('409'))).toEqual([
    '409 Conflict: spec.selector is owned by db-operator',
    '409 Conflict: spec.serviceName is owned by db-operator',
  ]);
  expect(lines).toContain(
    '{"apiVersion":"apps/v1","kind":"StatefulSet","metadata":{"name":"db","namespace":"prod"},"spec":{"replicas":5}}',
  );
  expect(lines.filter((line) => line.startsWith('autoscaler'))).toEqual([
    'autoscaler   spec.replicas',
  ]);
  expect(lines).toContain('db-operator  spec.template.spec.containers[name=db].image');
});
