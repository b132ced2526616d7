import fc from 'fast-check';
import { ApiError } from 'kube-apply';
import { expect, it } from 'vitest';
import { selectorQuery } from '../../src/client/selectors.js';
import { backoffDelay } from '../../src/internal/backoff.js';
import { parseJson } from '../../src/internal/exact-json.js';
import { parseRetryAfter, retryDelay } from '../../src/transport/retry.js';
import { formatBody } from '../../src/transport/rest-client.js';

it('writes and reads any JSON with huge integers exactly', () => {
  const text = fc.string({ unit: fc.constantFrom(...'1n-":[],} \\\n\u2028<', '9007199254740993') });
  const huge = fc.bigInt({ min: 2n ** 53n, max: 2n ** 63n }).chain((n) => fc.constantFrom(n, -n));
  const scalar = fc.oneof(
    text,
    huge,
    fc.maxSafeInteger(),
    fc.double({ min: 0, max: 9, noNaN: true }),
  );
  const value = fc.dictionary(text, fc.oneof(scalar, fc.array(scalar)), { noNullPrototype: true });
  fc.assert(
    fc.property(value, (given) => void expect(parseJson(formatBody(given))).toEqual(given)),
    { seed: 1, numRuns: 1000 },
  );
});

it('keeps __proto__ as data beside a huge integer', () => {
  const text = '{"__proto__":{"a":9007199254740993}}';
  expect(formatBody(parseJson(text))).toBe(text);
});

it('backs off within the upper half of a doubling ceiling', () => {
  const inRange = (attempt: number) => {
    const ceiling = Math.min(5000, 100 * 2 ** attempt);
    const delay = backoffDelay(attempt, { initialMs: 100, maxMs: 5000 });
    return delay >= ceiling / 2 && delay <= ceiling;
  };
  fc.assert(fc.property(fc.oneof(fc.nat(8), fc.nat()), inRange), { seed: 1 });
});

it('waits at least as long as Retry-After asks', () => {
  const details = { retryAfterSeconds: parseRetryAfter('7')! };
  const error = new ApiError({ code: 429, reason: '', message: '', details });
  expect(retryDelay({ method: 'POST', target: '/' }, error, 0)).toBeGreaterThan(7000);
  expect(parseRetryAfter(new Date(0).toUTCString())).toBe(0);
  expect(parseRetryAfter('soon')).toBeUndefined();
});

it('never reads a label value as selector syntax', () => {
  expect(() => selectorQuery({ labelSelector: { app: 'a,tier' } })).toThrow('label value');
});
