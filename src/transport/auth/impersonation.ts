import { isObject } from '../../internal/json.js';
import { aString, listOf, type OptionRule } from '../../internal/options.js';
import { CredentialsError } from '../errors.js';

/** Another identity to act as, as with `kubectl --as`. Each part replaces the kubeconfig's. */
export interface Impersonation {
  /** Such as `jane` or `system:serviceaccount:prod:deployer`. The other parts need it. */
  readonly user?: string | undefined;
  readonly uid?: string | undefined;
  readonly groups?: readonly string[] | undefined;
  readonly extra?: Readonly<Record<string, readonly string[]>> | undefined;
}

/** Values by key, as `as-user-extra` holds them. */
export const stringLists: OptionRule = (value) =>
  isObject(value) && !Object.values(value).some(listOf(aString))
    ? undefined
    : 'expected lists of strings by key';

export const anImpersonation: OptionRule = (value) => {
  if (!isObject(value)) return "expected an object such as { user: 'jane' }";
  const rules = { user: aString, uid: aString, groups: listOf(aString), extra: stringLists };
  const given = Object.entries(value).filter(([, part]) => part !== undefined);
  for (const [name, part] of given) {
    if (!Object.hasOwn(rules, name)) return `has no "${name}", only user, uid, groups and extra`;
    const fault = rules[name as keyof typeof rules](part);
    if (fault) return `${name}: ${fault}`;
  }
  // Otherwise `{ user: process.env.UNSET }` would act with the caller's full rights.
  return given.length > 0 ? undefined : 'must name a user';
};

function escapeExtraKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}

/** The headers for what the options give, and else for what the kubeconfig does. */
export function impersonationHeaders(
  given: Impersonation | undefined,
  configured: Impersonation = {},
): Record<string, string[]> {
  const user = given?.user ?? configured.user;
  const extra = Object.entries({ ...configured.extra, ...given?.extra });
  const parts = [
    ['user', user],
    ['uid', given?.uid ?? configured.uid],
    ['group', given?.groups ?? configured.groups],
    ...extra.map(([key, values]) => [`extra-${escapeExtraKey(key)}`, values] as const),
  ] as const;
  const headers: Record<string, string[]> = {};
  for (const [name, value] of parts) {
    // Node writes a header's characters as single bytes, and the server reads UTF-8.
    const values = [value ?? []].flat().map((item) => Buffer.from(item).toString('latin1'));
    if (values.length > 0) headers[`impersonate-${name}`] = values;
  }
  if (!user && (given || Object.keys(headers).length > 0)) {
    throw new CredentialsError('To impersonate groups, a uid or extras, name a user too ("as").');
  }
  return headers;
}
