import { ConfigMap, Secret } from 'kube-apply/v1.34/core/v1';
import { describe, expect, it } from 'vitest';
import { WriteLog } from '../../src/client/write-log.js';

const target = (name?: string) => ({ resource: ConfigMap, namespace: 'n', name });
const answer = (resourceVersion: string, name?: string) => async () => ({
  status: 200,
  body: { metadata: { name, resourceVersion } },
});

describe('WriteLog', () => {
  it('orders versions as integers, and others only by equality', async () => {
    const log = new WriteLog();
    await log.record(target('a'), 'PATCH', answer('10'));
    await log.record(target('a'), 'PATCH', answer('8'));
    expect(
      ['9', '10', '100', 'x', undefined].map((version) => log.isUpToDate(target('a'), version)),
    ).toEqual([false, true, true, false, false]);
    await log.record(target('a'), 'PATCH', answer('x'));
    expect(['100', 'x', 'y'].map((version) => log.isUpToDate(target('a'), version))).toEqual([
      false,
      true,
      false,
    ]);
  });

  it('doubts an object while a write is in flight, and after one that failed beside another', async () => {
    const log = new WriteLog();
    const slow = log.record(
      target('a'),
      'PATCH',
      () => new Promise((resolve) => setTimeout(resolve, 1, answer('5')())),
    );
    expect(log.isUpToDate(target('a'), '9')).toBe(false);
    await log
      .record(target('a'), 'PATCH', () => Promise.reject(new Error('reset')))
      .catch(() => {});
    await slow;
    expect(log.isUpToDate(target('a'), '9')).toBe(false);
    await log.record(target('a'), 'PATCH', answer('6'));
    expect(log.isUpToDate(target('a'), '9')).toBe(true);
  });

  it('knows of creations and of deleted collections', async () => {
    const log = new WriteLog();
    await log.record(target(), 'POST', answer('5', 'a'));
    expect(log.isUpToDate(target('a'), '4')).toBe(false);
    expect(log.isUpToDate(target('b'), '4')).toBe(true);
    await log.record(target(), 'DELETE', answer('6'));
    expect(['a', 'b'].map((name) => log.isUpToDate(target(name), '5'))).toEqual([false, false]);
  });

  it('forgets nothing of other kinds when a collection is deleted', async () => {
    const log = new WriteLog();
    await log.record(target('a'), 'PATCH', answer('5'));
    await log.record({ ...target(), resource: Secret }, 'DELETE', answer('6'));
    expect(['a', 'b'].map((name) => log.isUpToDate(target(name), '5'))).toEqual([true, true]);
  });

  it.each([true, false])(
    'is bounded, and doubts what it forgot unless it was seen (%s)',
    async (seen) => {
      const log = new WriteLog(10);
      const names = Array.from({ length: 100 }, (_, index) => `o${index}`);
      for (const name of names) {
        await log.record(target(name), 'PATCH', answer('5'));
        log.keepReceipt(target(name), 'm', { digest: name, settled: true });
        if (seen) log.isUpToDate(target(name), '5');
      }
      expect(names.filter((name) => log.receipt(target(name), 'm')).length).toBeLessThanOrEqual(10);
      expect(log.receipt(target('o99'), 'm')?.digest).toBe('o99');
      expect(log.isUpToDate(target('o0'), '5')).toBe(seen);
    },
  );
});
