import { issueAt } from '../fieldpath/path.js';
import { ValidationError } from '../internal/errors.js';
import { equalJson, getEntry, isList, isObject, type JsonObject } from '../internal/json.js';
import { lazy } from '../internal/lazy.js';
import type { Configuration, KubeObject, Resource } from '../schema/resource.js';
import { hasFixedSpec } from '../schema/server-rules.js';
import type { PathIssue } from '../validate/find-issues.js';
import { applyBody, ignoredByStatus, refuse } from './apply-body.js';
import { type ForceOptions, type PreparedApply, sendApply } from './apply-request.js';
import { checkCallOptions } from './options.js';
import { skipOrSend } from './skip.js';
import type { Session } from './session.js';

// The spec of a Namespace or a CertificateSigningRequest is stored at creation. The server answers
// 200 to a later apply of another one, so only its answer tells whether the spec took effect.

/** A field of such a spec, without what the server adds, drops or rewrites as it stores it. */
function essence(spec: unknown, name: string): unknown {
  let value = isObject(spec) ? getEntry(spec, name) : undefined;
  if (name === 'finalizers' && isList(value)) value = value.filter((each) => each !== 'kubernetes');
  if (name === 'request' && typeof value === 'string') value = value.replace(/[\r\n]/g, '');
  return [null, '', [], {}].some((empty) => equalJson(value, empty)) ? undefined : value;
}

/** The fields of an applied spec that the server's answer shows it has ignored. */
export function ignoredSpec({ target, body }: PreparedApply, answer: unknown): PathIssue[] {
  if (!hasFixedSpec(target.resource) || !isObject(body.spec)) return [];
  const { spec } = answer as JsonObject;
  const message = `the server ignores changes to the spec of a ${target.resource.kind}`;
  return Object.keys(body.spec)
    .filter((name) => !equalJson(essence(body.spec, name), essence(spec, name)))
    .map((name) => ({ path: ['spec', name], message }));
}

/** Refuses a spec that the server would ignore. A dry run finds out, so that nothing is written. */
export async function checkFixedSpec(
  session: Session,
  prepared: PreparedApply,
  options: ForceOptions,
): Promise<void> {
  const { target, body } = prepared;
  const preview = await sendApply(session, target, body, { ...options, dryRun: true });
  refuse(target.resource, body, ignoredSpec(prepared, preview.body));
}

type Options = ForceOptions & { readonly current?: KubeObject | undefined };

/** The two forms of a call: a builder, or a kind and a literal. */
export type ApplyArguments<CallOptions = Options> =
  | [config: Configuration, options?: CallOptions]
  | [resource: Resource, config: unknown, options?: CallOptions];

/** Reads either form. */
export function readArguments<CallOptions>([first, second, third]: ApplyArguments<CallOptions>): {
  resource: Resource;
  config: unknown;
  options: Partial<CallOptions>;
} {
  const given: unknown = first;
  if (isObject(given) && typeof given.toJSON === 'function' && given.resource) {
    const builder = first as Configuration;
    return { resource: builder.resource, config: builder.toJSON(), options: second ?? {} };
  }
  if (isObject(given) && given.plural && given.verbs) {
    return { resource: first as Resource, config: second, options: third ?? {} };
  }
  const hint = 'for an object of any kind, use applyManifest';
  const message = `expected the builder of a kind, or a kind and a literal; ${hint}`;
  throw new ValidationError('configuration', [issueAt([], message)]);
}

// Kept, because each `import()` resolves the module's path anew.
const loadScope = /* @__PURE__ */ lazy(() => import('../patch/patch-scope.js'));

const identity = ['name', 'namespace', 'uid', 'resourceVersion'];

/** Refuses the metadata that a kind's `/status` does not store, and a status that was forgotten. */
export async function checkStatusBody(resource: Resource, body: JsonObject): Promise<void> {
  const metadata = body.metadata as JsonObject;
  const names = Object.keys(metadata).filter((name) => !identity.includes(name));
  if (names.length > 0) {
    const { whyIgnored } = await loadScope();
    const paths = names.map((name) => ['metadata', name]);
    const ignored = paths.filter((path) => whyIgnored(resource, 'status', path));
    refuse(resource, body, ignored.map(ignoredByStatus));
  }
  // An extraction has the uid, and rightly no status if the manager owns none.
  if (body.status !== undefined || metadata.uid) return;
  const message =
    'is missing, which would delete all the status that the manager has applied; ' +
    'if that is meant, give metadata.uid';
  refuse(resource, body, [{ path: ['status'], message }]);
}

/** `apply` and `applyStatus`. */
export async function apply(
  session: Session,
  args: ApplyArguments,
  subresource?: string,
): Promise<KubeObject> {
  const { resource, config, options } = readArguments(args);
  checkCallOptions('apply', options);
  const body = applyBody(resource, config, subresource);
  const target = session.target(resource, 'patch', body.metadata as JsonObject, subresource);
  if (subresource) await checkStatusBody(resource, body);

  const { current } = options;
  if (current && !isObject(current.metadata)) {
    const message = 'expected an object that the server returned; is an await missing?';
    throw new ValidationError('options', [issueAt(['current'], message)]);
  }
  const prepared = { target, body };
  return skipOrSend(session, prepared, options, async () => {
    if (body.spec && hasFixedSpec(resource)) await checkFixedSpec(session, prepared, options);
    return (await sendApply(session, target, body, options)).body as KubeObject;
  });
}
