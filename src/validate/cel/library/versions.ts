import { charge, fail } from '../evaluation.js';
import { type Library, Opaque, order } from '../values.js';
import { comparisons } from './quantities.js';

interface Version {
  /** Major, minor and patch. */
  readonly numbers: readonly bigint[];
  readonly prerelease: readonly (bigint | string)[];
}

const semver = /^(\d+\.\d+\.\d+)(?:-([\da-z.-]+))?(?:\+([\da-z.-]+))?$/i;

function parseIdentifier(text: string): bigint | string | undefined {
  if (!/^\d*$/.test(text)) return text;
  return /^(0|[1-9]\d{0,19})$/.test(text) && BigInt(text) < 2n ** 64n ? BigInt(text) : undefined;
}

/** Drops a `v` and leading zeros, and fills in a missing minor or patch number. */
function normalize(text: string): string {
  const [major = '', minor, ...rest] = text.replace(/^v/, '').split('.');
  if (rest.length === 0 && /[+-]/.test(minor ?? major)) return '';
  const trimmed = (part: string): string =>
    part.length > 1 ? part.replace(/^0*/, '').replace(/^(?!\d)/, '0') : part;
  return [major, minor ?? '0', rest.length > 0 ? rest.join('.') : '0'].map(trimmed).join('.');
}

function parseVersion(text: string, normalizes = false): Version | undefined {
  charge(20 + text.length);
  const [, core, labels, build] = semver.exec(normalizes ? normalize(text) : text) ?? [];
  if (core === undefined || build?.split('.').includes('')) return undefined;
  const numbers = core.split('.').map(parseIdentifier);
  const prerelease = labels?.split('.').map(parseIdentifier) ?? [];
  return [...numbers, ...prerelease].includes(undefined)
    ? undefined
    : ({ numbers, prerelease } as Version);
}

function toVersion(text: string, normalizes?: boolean): Opaque<Version> {
  const version = parseVersion(text, normalizes) ?? fail('invalid semantic version');
  return new Opaque('semver', version, [...version.numbers, ...version.prerelease].join('.'));
}

/** Numbers come before words, and a list before any that it begins. */
function compareIdentifiers(left: Version['prerelease'], right: Version['prerelease']): number {
  charge(left.length);
  for (const [index, own] of left.entries()) {
    const other = right[index];
    if (other === undefined || own === other) continue;
    return typeof own === typeof other ? order(own, other) : typeof own === 'bigint' ? -1 : 1;
  }
  return order(left.length, right.length);
}

function compareVersions(left: Version, right: Version): number {
  return (
    compareIdentifiers(left.numbers, right.numbers) ||
    order(left.prerelease.length === 0, right.prerelease.length === 0) ||
    compareIdentifiers(left.prerelease, right.prerelease)
  );
}

const isVersion = (text: string, normalizes?: boolean): boolean =>
  parseVersion(text, normalizes) !== undefined;

const numberAt =
  (index: number) =>
  ({ data }: Opaque<Version>): bigint =>
    BigInt.asIntN(64, data.numbers[index] as bigint);

/** Kubernetes' library for semantic versions. */
export const versions: Library = {
  'semver(string)': toVersion,
  'semver(string, bool)': toVersion,
  'isSemver(string)': isVersion,
  'isSemver(string, bool)': isVersion,
  'semver.major()': numberAt(0),
  'semver.minor()': numberAt(1),
  'semver.patch()': numberAt(2),
  ...comparisons('semver', compareVersions),
};
