import { equalJson, getEntry, isList, isObject, type JsonObject } from '../internal/json.js';
import { hasFixedSpec } from '../schema/server-rules.js';
import type { PathIssue } from '../validate/find-issues.js';
import { type PreparedApply, refuse } from './apply-body.js';
import { type ForceOptions, sendApply } from './apply-request.js';
import type { Session } from './session.js';

// The spec of a Namespace or a CertificateSigningRequest is stored at creation. The server answers
// 200 to a later apply of another one, so only its answer tells whether the spec took effect.

/** A field of such a spec, without what the server adds, drops or rewrites as it stores it. */
function normalize(spec: unknown, name: string): unknown {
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
    .filter((name) => !equalJson(normalize(body.spec, name), normalize(spec, name)))
    .map((name) => ({ path: ['spec', name], message }));
}

/** Refuses a spec that the server would ignore. A dry run finds out, so that nothing is written. */
export async function checkFixedSpec(
  session: Session,
  prepared: PreparedApply,
  options: ForceOptions,
): Promise<void> {
  const { target, body } = prepared;
  const preview = await sendApply(session, prepared, { ...options, dryRun: true });
  refuse(target.resource, body, ignoredSpec(prepared, preview.body));
}
