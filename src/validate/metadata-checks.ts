import { isList, isObject, type JsonObject } from '../internal/json.js';
import type { Schema } from '../schema/schema.js';
import { stepTo } from './list-keys.js';
import {
  asPrefix,
  dns1035Label,
  dnsLabel,
  type Format,
  generatedName,
  labelValue,
  pathSegment,
  qualifiedName,
} from './names.js';
import { type Check, report, reportAt, type Run } from './run.js';
import { mismatch } from './wording.js';

/**
 * Checks that only the server's code holds, laid over a schema: those of each field under its name,
 * and that of the value itself under `$`. A list hands its fields' checks on to its items.
 */
export interface Overlay {
  readonly $?: (schema: Schema, isApply: boolean) => Check;
  readonly [field: string]: Overlay | Overlay['$'];
}

/** An overlay whose check needs nothing but the value. */
export function checking(check: Check): Overlay {
  return { $: () => check };
}

/** Checks a string, unless it is empty, which to Go is unset. */
export function syntax({ expected, test }: Format): Overlay {
  return checking((value, run) => {
    if (typeof value === 'string' && value && !test(value)) report(run, mismatch(expected, value));
  });
}

function reportKey(key: string, { expected }: Format, run: Run): void {
  reportAt(run, [key], () => `invalid key; expected ${expected}`);
}

export function checkKeys(map: unknown, format: Format, run: Run): void {
  for (const key in map as JsonObject) {
    if (!format.test(key) && (map as JsonObject)[key] !== undefined) reportKey(key, format, run);
  }
}

export const labels: Overlay = checking((map, run) => {
  for (const key in map as JsonObject) {
    const value = (map as JsonObject)[key];
    if (value !== undefined && !qualifiedName.test(key)) reportKey(key, qualifiedName, run);
    if (typeof value !== 'string' || labelValue.test(value)) continue;
    reportAt(run, [key], mismatch(labelValue.expected, value));
  }
});

const annotationKey: Format = {
  expected: qualifiedName.expected,
  test: (text) => qualifiedName.test(text.toLowerCase()),
};

const maxAnnotationBytes = 256 * 1024;

export const annotations: Overlay = checking((map, run) => {
  checkKeys(map, annotationKey, run);
  let bytes = 0;
  for (const [key, value] of Object.entries(map as JsonObject)) {
    if (typeof value === 'string') bytes += key.length + Buffer.byteLength(value);
  }
  if (bytes <= maxAnnotationBytes) return;
  report(run, () => `expected at most ${maxAnnotationBytes} bytes in all, got ${bytes}`);
});

const standardFinalizers = ['kubernetes', 'orphan', 'foregroundDeletion'];

const finalizerWithDomain: Format = {
  expected: 'a name with a domain, such as "example.com/cleanup"',
  test: (text) => text.includes('/') || standardFinalizers.includes(text),
};

/** @param needsDomain The older built-in kinds refuse a bare name, of which the others only warn. */
export function finalizers(needsDomain: boolean): Overlay {
  const formats = needsDomain ? [qualifiedName, finalizerWithDomain] : [qualifiedName];
  return checking((value, run) => {
    const names = value as unknown[];
    for (const [index, name] of names.entries()) {
      const text = name ?? '';
      const broken = typeof text === 'string' && formats.find(({ test }) => !test(text));
      if (broken) reportAt(run, [index], mismatch(broken.expected, name));
    }
    if (names.includes('orphan') && names.includes('foregroundDeletion')) {
      report(run, () => 'expected only one of "orphan" and "foregroundDeletion"');
    }
  });
}

const groupVersion: Format = {
  expected: 'an API version such as "v1" or "apps/v1"',
  test: (text) => /^([^/]*\/)?[^/]+$/.test(text),
};

const notEmpty = checking((value, run) => {
  if (value === '') report(run, () => 'must not be empty');
});

const ownerReferences: Overlay = {
  $: (schema) => (value, run) => {
    let hasController = false;
    for (const [index, owner] of (isList(value) ? value : []).entries()) {
      if (!isObject(owner)) continue;
      const refuse = (field: string, text: string): void =>
        reportAt(run, [stepTo(schema, owner, index), field], () => text);
      if (owner.apiVersion === 'v1' && owner.kind === 'Event')
        refuse('kind', 'an Event cannot be an owner');
      if (owner.controller !== true) continue;
      if (hasController) refuse('controller', 'only one owner can be the controller');
      hasController = true;
    }
  },
  apiVersion: checking((value, run) => {
    if (!groupVersion.test(value as string)) report(run, mismatch(groupVersion.expected, value));
  }),
  kind: notEmpty,
  name: notEmpty,
  uid: notEmpty,
};

/** What the server asks of the metadata of every object, other than its name and namespace. */
export const objectMeta: Overlay = {
  labels,
  annotations,
  finalizers: finalizers(false),
  ownerReferences,
};

const kindName: Format = {
  expected: 'a kind (up to 63 letters, digits and "-", starting with a letter)',
  test: (text) => dns1035Label.test(text.toLowerCase()),
};

/** An object that a custom resource holds under `x-kubernetes-embedded-resource`. */
export const embeddedResource: Overlay = {
  apiVersion: checking((value, run) => {
    const isValid = typeof value !== 'string' || (value !== '' && value.split('/').length < 3);
    if (!isValid) report(run, mismatch(groupVersion.expected, value));
  }),
  kind: checking((value, run) => {
    if (typeof value === 'string' && !kindName.test(value))
      report(run, mismatch(kindName.expected, value));
  }),
  metadata: { ...objectMeta, name: syntax(pathSegment), namespace: syntax(dnsLabel) },
};

/** Checks an object's name, or else the one that the server would make for it. */
export function checkName({ name, generateName }: JsonObject, format: Format, run: Run): void {
  const hasName = typeof name === 'string' && name !== '';
  if (hasName && !format.test(name))
    reportAt(run, ['metadata', 'name'], mismatch(format.expected, name));
  if (typeof generateName !== 'string' || generateName === '') return;
  const prefix = asPrefix(format);
  const isValid =
    (prefix.test(generateName) || (format === pathSegment && !/[/%]/.test(generateName))) &&
    (hasName || format.test(generatedName(generateName)));
  if (!isValid)
    reportAt(run, ['metadata', 'generateName'], mismatch(prefix.expected, generateName));
}
