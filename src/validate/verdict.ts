import type { Issue } from '../internal/errors.js';
import type { JsonObject } from '../internal/json.js';
import { stderrLogger } from '../internal/logger.js';
import {
  aBoolean,
  aFunction,
  anyValue,
  checkOptions,
  expecting,
  oneOf,
} from '../internal/options.js';
import { isSecret } from '../internal/secrets.js';
import { describeObject, type Resource } from '../schema/resource.js';
import {
  collectIssues,
  describeIssues,
  type PathIssue,
  type SearchOptions,
  toIssue,
} from './find-issues.js';
import { checkedKind } from './kind-checks.js';
import type { Check } from './run.js';
import { dataOf, type ObjectOptions, objectCheck } from './validate.js';

/** What the CEL rules of a kind say of an object. */
export interface RuleResults {
  readonly issues: PathIssue[];
  /** The rules that could not be evaluated, each with the reason. They refuse nothing. */
  readonly unevaluated: PathIssue[];
}

/** The evaluator of `x-kubernetes-validations` that `kube-apply/cel` exports. */
export interface CelEvaluator {
  /** For {@link validate} to call, with a whole object whose types are right. */
  evaluate(
    resource: Resource,
    object: JsonObject,
    write: Pick<ValidateOptions, 'part' | 'previous'>,
  ): RuleResults;
}

/** Options of {@link validate}. */
export interface ValidateOptions extends SearchOptions, Pick<ObjectOptions, 'part'> {
  /** What the value is: an apply configuration, or a whole object. `apply` by default, but `full` with `cel`. */
  readonly as?: 'apply' | 'full' | undefined;
  /**
   * Evaluates the CEL rules of a whole custom resource, with `previous` as `oldSelf`. Import it from
   * `kube-apply/cel`. An apply configuration has no rules evaluated, since they hold for the merged object.
   */
  readonly cel?: CelEvaluator | undefined;
  /** Is told of each CEL rule that could not be evaluated. By default a warning goes to stderr. */
  readonly onUnevaluated?: ((issue: Issue) => void) | undefined;
  /** The cluster's release, such as `1.34`, for the rule that depends on it: the names of Services. */
  readonly kubernetesVersion?: string | undefined;
}

const release = /^v?1\.(\d+)(?:\D|$)/;

/** All that can be told offline of what the server says to an object. */
export function judge(
  resource: Resource,
  value: unknown,
  options: Omit<ValidateOptions, 'as'> & ObjectOptions,
): RuleResults {
  const { cel, as = cel ? 'full' : 'apply', part, kubernetesVersion } = options;
  const object = dataOf(value);
  const kind = checkedKind(resource);
  // A write to the status leaves the metadata as it was.
  const isStatus = part === 'status' && resource.subresources.includes('status');
  const checkFields = objectCheck(isStatus ? resource : kind.resource, as, part);
  const minor = kubernetesVersion ? Number(release.exec(kubernetesVersion)?.[1]) : Infinity;
  const write = { release: minor, isUpdate: options.previous !== undefined };
  const check: Check = (each, run) => {
    checkFields(each, run);
    if (!isStatus) kind.checkName(each, write, run);
  };
  const pending = collectIssues(check, object, options);
  const issues = describeIssues(pending, [], isSecret(resource));
  if (!cel || !resource.custom || as !== 'full' || pending.some(({ kind }) => kind !== 'value')) {
    return { issues, unevaluated: [] };
  }
  const results = cel.evaluate(resource, object as JsonObject, options);
  return { issues: [...issues, ...results.issues], unevaluated: results.unevaluated };
}

const optionRules = {
  as: /* @__PURE__ */ oneOf('apply', 'full'),
  part: /* @__PURE__ */ oneOf('main', 'status'),
  allowUnknown: aBoolean,
  previous: anyValue,
  cel: /* @__PURE__ */ expecting(
    'the export "cel" of kube-apply/cel',
    (value) => typeof (value as Partial<CelEvaluator> | null)?.evaluate === 'function',
  ),
  onUnevaluated: aFunction,
  kubernetesVersion: /* @__PURE__ */ expecting(
    'a release such as "1.34"',
    (value) => typeof value === 'string' && release.test(value),
  ),
};

/**
 * Checks a value or a builder as the server would, and returns every issue: against the kind's
 * schema, and for the syntax of names, labels and the like. With `cel`, it evaluates CEL rules too.
 *
 * @example
 * ```ts
 * validate(Deployment, { metadata: { name: 'web' }, spec: { replicas: '1' } });
 * // [{ path: 'spec.replicas', message: 'expected an integer, got the string "1"; remove the quotes' }]
 * ```
 */
export function validate(resource: Resource, value: unknown, options?: ValidateOptions): Issue[] {
  checkOptions(options, optionRules);
  const { issues, unevaluated } = judge(resource, value, options ?? {});
  for (const { path, message } of unevaluated.map(toIssue)) {
    if (options?.onUnevaluated) options.onUnevaluated({ path, message });
    else stderrLogger.warn({ object: describeObject(resource, dataOf(value)), path }, message);
  }
  return issues.map(toIssue);
}
