// Which values stay out of diffs, errors and logs: those of a Secret, and likely credentials elsewhere.

import { isList, isObject } from './json.js';

/** Stands for a value that is not shown. */
export const hidden = '(hidden)';

/** Whether a kind's values must stay out of messages and logs. */
export function isSecret({ apiVersion, kind }: { apiVersion: string; kind: string }): boolean {
  return kind === 'Secret' && apiVersion === 'v1';
}

const credentialWord =
  /passw|passphrase|(?<![a-z])(?:pass|pwd?)(?![a-z])|(?:require|store|key|db)pass\b|secret|token|credential|authorization|auth$|(?:private|api|access|account|signing|encryption|master|license)[\W_]?key/i;

/** Names that say where a credential is or how it is used, such as `secretName` or `--token-file`. */
const aboutCredential =
  /(?:names?|namespaces?|refs?|paths?|files?|dir|mode|type|class|store|selector|ttl|seconds|length|enabled?|images?|(?:existing|pull|tls|ca)[\W_]?secrets?)$/i;

/** The fields of `password: { name, key }`, and of a schema for a password. */
const referenceField = /^(?:name|namespace|key|kind|type|format|description)$/;

/** Whether a text has a word such as "password" in it. Images and the names of Secrets do too. */
export function mentionsCredential(text: string): boolean {
  return credentialWord.test(text);
}

function namesCredential(name: unknown): boolean {
  if (typeof name !== 'string') return false;
  const words = name.slice(-200).replace(/(?<=[a-z])(?=[A-Z])/g, '_');
  return credentialWord.test(words) && !aboutCredential.test(words);
}

/** Credentials that show by their form. Each repeat is bounded, so that a search takes linear time. */
const credentialForm = new RegExp(
  [
    /-----BEGIN (?!CERTIFICATE|PUBLIC)/,
    // A user in a URL, or in one of Go's data source names.
    /:\/\/(?!git@)(?:[^\s/@:]{0,200}:[^\s@]{1,500}|[^\s/@]{1,500})@(?!sha\d)/,
    /:[^\s@:]{1,200}@(?:tcp|unix)\(/,
    /\b(?:Bearer [\w.~+/-]{6}|eyJ[\w-]{8,500}\.eyJ|gh[opsu]_\w{20}|glpat-|xox[abp]-|AKIA[A-Z\d]{16})/,
    /\b(?:IDENTIFIED BY|identified by) /,
    // Programs that take a password after a flag of one letter.
    /\b(?:mysql\w{0,9}|mariadb[\w-]{0,9}|mongo\w{0,9}|sshpass|login|sqlcmd)\b[^\n;|&]{0,300} -(?:p|P (?!\d))/,
    /\b(?:redis-cli|valkey-cli|ldap\w{1,9})\b[^\n;|&]{0,300} -[aw] /,
    /(?:^|\s)(?:-u|--user)[\s=]?["']?[a-zA-Z][\w.@-]{0,100}:\S/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

/** What follows a name that is given a value: in a setting, XML, a `name` and `value` pair, or SQL. */
const assignment =
  /(?:\\{0,3}["'\]]{0,2}[ \t]{0,80}(?:=>?|:(?=[\s\\"'])|>)|[\\"',\s]{1,80}value[\\"']{0,4}[:=]|[ \t](?=["']))[\s\\"']{0,80}(?=[^\s\\"'=])/y;
/** What follows a flag that is given a value: in a command line, or in a list that is written out. */
const flagValue = /[\s\\"',]{1,80}(?:- ["']?)?(?=[^\s\\"',])(?!--[a-z]|- )/y;
/** What follows `password` in a file such as .netrc or redis.conf. */
const bareValue = /[ \t]{1,80}(?=\S{1,500}[ \t]{0,80}$)/my;
const noSecret = /(?:true|false|null|\$\(\w{1,200}\)|\$\{\w{1,200}\})(?![^\s\\"',;&])/y;

function matchEnd(pattern: RegExp, text: string, start: number): number | undefined {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : undefined;
}

/** Whether a credential is anywhere in a text, such as a script or a configuration file. */
function holdsCredential(text: string, isImage: boolean): boolean {
  if (credentialForm.test(text)) return true;
  if (/\bkind\W{1,6}Secret\b/.test(text) && /\b(?:data|stringData)\W{0,4}:/.test(text)) return true;
  if (!/pass|pw|secret|token|credential|auth|key/i.test(text)) return false;
  for (const { 0: name, index } of text.matchAll(/[\w.-]+/g)) {
    if (!namesCredential(name)) continue;
    const end = index + name.length;
    // `password:x` gives a value, but `example.com/my-secret:v1` and `external-secrets:v1` are images.
    const mayBeImage =
      isImage || text[index - 1] === '/' || /-.*(?<!word|secret|token|key)$/i.test(name.slice(-20));
    const start =
      matchEnd(assignment, text, end) ??
      (text[end] === ':' && !mayBeImage ? end + 1 : undefined) ??
      (name.startsWith('-') ? matchEnd(flagValue, text, end) : undefined) ??
      (/(?:passw(?:or)?d|pass|auth)$/i.test(name) ? matchEnd(bareValue, text, end) : undefined);
    if (start !== undefined && start < text.length && !matchEnd(noSecret, text, start)) return true;
  }
  return false;
}

function wordOf(item: unknown): string {
  return typeof item === 'string'
    ? item.slice(0, 200)
    : typeof item === 'number'
      ? String(item)
      : '';
}

/** Whether an item of `args` or `command` is a password, by the flag before it or the program. */
function isPasswordArgument(list: readonly unknown[], index: number, holder: unknown): boolean {
  const { image, command, args } = isObject(holder) ? holder : {};
  // A container's `args` go on where its `command` ends.
  const before = index === 0 && list === args && isList(command) ? command.at(-1) : list[index - 1];
  const [flag, text] = [wordOf(before), wordOf(list[index])];
  if (/^--[a-z]/.test(text)) return false;
  if (/^-[\w.-]+$/.test(flag) && namesCredential(flag)) return true;
  // After `-p`, most programs take a port or a path.
  if (flag === '-p' && !/^(?:[-./]|[\d.:]+$)/.test(text)) return true;
  if (!/^-(?:[pPawu]|-user)$/.test(flag) && !text.startsWith('-p')) return false;
  const program = [image, isList(command) && command[0], list[0]].map(wordOf).join(' ');
  return credentialForm.test(`${program} ${text.startsWith('-p') ? '' : flag} ${text}`);
}

/** In a Secret, annotations are confidential too: tools copy the whole object there. */
function isInSecret(path: readonly unknown[], parents: readonly unknown[]): boolean {
  return parents.some((parent, index) => {
    const at = index - parents.length;
    const name = path.at(at);
    if (name === 'stringData' && at >= -2) return true;
    if (!isObject(parent) || parent.kind !== 'Secret') return false;
    const isAnnotation = name === 'metadata' && at < -1 && path.at(at + 1) === 'annotations';
    return name === 'data' || name === 'stringData' || isAnnotation;
  });
}

/**
 * Whether a scalar must not be shown, by its place or its text.
 *
 * @param parents The objects and lists on the path, outermost first.
 */
export function isConfidential(
  value: unknown,
  path: readonly unknown[],
  parents: readonly unknown[],
): boolean {
  if (isInSecret(path, parents)) return true;
  if (typeof value === 'boolean' || [null, '', 'true', 'false'].includes(value as string))
    return false;
  const [step, holder] = [path.at(-1), parents.at(-1)];
  const [name, outer] = isList(holder) ? [path.at(-2)] : [step, path.at(-2)];
  if (namesCredential(name)) return true;
  if (
    name === 'value' &&
    isObject(holder) &&
    [holder.name, holder.key, outer].some(namesCredential)
  ) {
    return true;
  }
  const isBelowPassword = typeof outer === 'string' && /(?:passwords?|tokens)$/i.test(outer);
  if (isBelowPassword && !referenceField.test(String(name))) return true;
  if (isList(holder)) {
    const index = typeof step === 'number' ? step : holder.indexOf(value);
    if (isPasswordArgument(holder, index, parents.at(-2))) return true;
  }
  return typeof value === 'string' && holdsCredential(value, /image$/i.test(String(name)));
}

/** A copy of a value in which each confidential scalar is `hidden`. */
export function hideSecrets(
  value: unknown,
  path: readonly unknown[] = [],
  parents: readonly unknown[] = [],
): unknown {
  if (!isList(value) && !isObject(value))
    return isConfidential(value, path, parents) ? hidden : value;
  const inner = [...parents, value];
  if (isList(value)) return value.map((item, index) => hideSecrets(item, [...path, index], inner));
  return Object.fromEntries(
    Object.entries(value).map(([name, entry]) => [
      name,
      hideSecrets(entry, [...path, name], inner),
    ]),
  );
}
