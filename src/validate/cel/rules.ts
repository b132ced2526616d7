import { itemIdentity } from '../../fieldpath/element.js';
import type { Path } from '../../fieldpath/path.js';
import { equalJson, getEntry, isList, isObject, type JsonObject } from '../../internal/json.js';
import { hidden, hideSecrets } from '../../internal/secrets.js';
import type { Resource } from '../../schema/resource.js';
import {
  anySchema,
  entrySchema,
  itemSchema,
  type Schema,
  type ValidationRule,
} from '../../schema/schema.js';
import { untrackedMetadata } from '../../schema/server-rules.js';
import { asStored } from '../as-stored.js';
import { maxIssues, moreIssues, type PathIssue } from '../find-issues.js';
import { stepTo } from '../list-keys.js';
import { generatedName } from '../names.js';
import type { RuleResults, ValidateOptions } from '../verdict.js';
import { shorten } from '../wording.js';
import { compile, type Program } from './compile.js';
import { evaluation, EvaluationError, UnevaluatedError } from './evaluation.js';
import { fromJson, storedNames } from './json-values.js';
import { Optional, type Value } from './values.js';

// Some multiple of the server's limits, since a step here is not quite its unit of cost.
const stepsPerRule = 5_000_000;
const stepsPerObject = 25_000_000;

const maxMessageBytes = 5 * 1024;

/** A value of the object, beside the stored one that it replaces. */
interface Node {
  readonly schema: Schema;
  readonly value: unknown;
  /** `undefined` for a new value, and inside a list without keys, whose items cannot be paired. */
  readonly old: unknown;
  readonly parent: Node | undefined;
  /** The field's name or the item's index in the parent. */
  readonly step: string | number;
  isUnchanged?: boolean;
}

function lineage(node: Node): Node[] {
  return node.parent ? [...lineage(node.parent), node] : [node];
}

function pathOf({ parent, step, value }: Node): Path {
  if (!parent) return [];
  return [...pathOf(parent), typeof step === 'string' ? step : stepTo(parent.schema, value, step)];
}

/** Calls `visit` with each value directly below a node. Items pair up by their keys. */
function forEachChild(parent: Node, visit: (child: Node) => void): void {
  const { schema, value, old } = parent;
  if (isList(value)) {
    const items = itemSchema(schema);
    const oldItems =
      schema.keys && isList(old)
        ? new Map(old.map((item) => [itemIdentity(schema, item), item]))
        : undefined;
    for (let step = 0; step < value.length; step++) {
      const item = value[step];
      visit({
        schema: items,
        value: item,
        old: oldItems?.get(itemIdentity(schema, item)),
        parent,
        step,
      });
    }
  } else if (isObject(value)) {
    for (const step of Object.keys(value)) {
      const entry = entrySchema(schema, step);
      if (!entry) continue;
      const before = isObject(old) ? getEntry(old, step) : undefined;
      visit({ schema: entry, value: value[step], old: before, parent, step });
    }
  }
}

/**
 * Whether an update leaves a value as it was. The order of a map list does not count. The server
 * cannot pair up what the CRD does not declare, so that counts as changed.
 */
function isUnchanged(node: Node): boolean {
  const { schema, value, old } = node;
  if (node.isUnchanged !== undefined) return node.isUnchanged;
  if (isList(value) ? !schema.keys : !isObject(value))
    return (node.isUnchanged = equalJson(value, old));
  const sizeOf = (each: unknown): number | false =>
    isList(each) ? each.length : isObject(each) && storedNames(schema, each).length;
  let isSame = sizeOf(old) === sizeOf(value);
  forEachChild(node, (child) => {
    isSame &&= !(schema.open && child.schema === anySchema) && isUnchanged(child);
  });
  return (node.isUnchanged = isSame);
}

/** Ratcheting: a value may go on breaking a rule while it, or the nearest that can be paired, stays. */
function isRatcheted(node: Node | undefined): boolean {
  // The root always counts as changed, since no CRD declares all of `metadata`.
  if (!node?.parent) return false;
  return node.old === undefined ? isRatcheted(node.parent) : isUnchanged(node);
}

/** The steps of a `fieldPath` such as `.spec['a.b']`. */
function parseFieldPath(text: string): string[] {
  return Array.from(
    text.matchAll(/\.([^.[\]]+)|\['((?:[^'\\]|\\.)*)'\]/g),
    ([, plain, quoted = '']) => plain ?? quoted.replace(/\\(.)/g, '$1'),
  );
}

const programs = new Map<string, Program | UnevaluatedError>();

/** CRDs repeat their rules many times over, so programs are shared by text. */
function programOf(source: string): Program {
  let program = programs.get(source);
  if (!program) {
    if (programs.size >= 10_000) programs.clear();
    try {
      program = compile(source);
    } catch (error) {
      program = asUnevaluated(error);
    }
    programs.set(source, program);
  }
  if (program instanceof UnevaluatedError) throw program;
  return program;
}

function asUnevaluated(error: unknown): UnevaluatedError {
  if (error instanceof UnevaluatedError) return error;
  // The stack ran out, on an expression such as ten thousand `!` in a row.
  if (error instanceof RangeError) return new UnevaluatedError('it is nested too deeply');
  throw error;
}

const oneLine = (rule: string): string => shorten(rule.trim().replace(/\s+/g, ' '), 1000);

/** One pass of the rules over one object. */
class RuleRun implements RuleResults {
  readonly issues: PathIssue[] = [];
  readonly unevaluated: PathIssue[] = [];
  private readonly reported = new Set<ValidationRule>();
  private stepsLeft = stepsPerObject;

  readonly visit = (node: Node): void => {
    const { schema, value } = node;
    if (value === null || schema === anySchema || this.issues.length > maxIssues) return;
    if (schema.validations) for (const rule of schema.validations) this.check(rule, node);
    // The rules for a name lie in a branch of `metadata`.
    if (schema.allOf) for (const branch of schema.allOf) this.visit({ ...node, schema: branch });
    if (typeof value === 'object') forEachChild(node, this.visit);
  };

  private check(rule: ValidationRule, node: Node): void {
    try {
      const program = programOf(rule.rule);
      const isNew = node.old === undefined || node.old === null;
      if (program.usesOldSelf && isNew && !rule.optionalOldSelf) return;
      const result = this.evaluate(program, rule, node);
      if (result === true) return;
      if (result !== false && !evaluation.isDynamic)
        throw new UnevaluatedError('it gives no boolean');
      if (!program.usesOldSelf && isRatcheted(node)) return;
      const path = [...pathOf(node), ...parseFieldPath(rule.fieldPath ?? '')];
      this.refuse({ path, message: this.messageOf(rule, node), reason: rule.reason });
    } catch (error) {
      if (error instanceof EvaluationError) {
        const message = `${error.message} evaluating rule: ${rule.message?.trim() || oneLine(rule.rule)}`;
        this.refuse({ path: pathOf(node), message });
        return;
      }
      const { message: reason } = asUnevaluated(error);
      if (this.reported.has(rule)) return;
      this.reported.add(rule);
      const message = `a rule was not evaluated (${reason}): ${oneLine(rule.rule)}`;
      this.unevaluated.push({ path: pathOf(node), message });
    }
  }

  private refuse(issue: PathIssue): void {
    if (this.issues.length > maxIssues) return;
    this.issues.push(this.issues.length < maxIssues ? issue : { path: [], message: moreIssues });
  }

  private evaluate(
    program: Program,
    { optionalOldSelf }: ValidationRule,
    { schema, value, old }: Node,
  ): Value {
    const allowed = Math.min(stepsPerRule, this.stepsLeft);
    evaluation.stepsLeft = allowed;
    evaluation.isDynamic = evaluation.guessesType = false;
    try {
      const oldSelf =
        program.usesOldSelf && (old ?? null) !== null ? fromJson(schema, old) : undefined;
      return program.evaluate(
        fromJson(schema, value),
        optionalOldSelf ? new Optional(oldSelf) : (oldSelf ?? null),
      );
    } finally {
      this.stepsLeft -= allowed - Math.max(evaluation.stepsLeft, 0);
    }
  }

  /** As on the server, an expression that fails, or gives no single line, yields to `message`. */
  private messageOf(rule: ValidationRule, node: Node): string {
    const fallback = rule.message?.trim() || `failed rule: ${oneLine(rule.rule)}`;
    if (!rule.messageExpression) return fallback;
    const line = lineage(node);
    const path = line.slice(1).map(({ step }) => step);
    const parents = line.slice(0, -1).map(({ value }) => value);
    const hide = (value: unknown): unknown => hideSecrets(value, path, parents);
    try {
      const shown = { ...node, value: hide(node.value), old: hide(node.old) };
      const program = programOf(rule.messageExpression);
      const result = this.evaluate(program, rule, shown);
      if (typeof result !== 'string') return fallback;
      // What is merely computed from a hidden value, such as its length, would now be wrong.
      if (!result.includes(hidden) && result !== this.evaluate(program, rule, node))
        return fallback;
      const text = result.trim();
      return text && !text.includes('\n') && Buffer.byteLength(text) <= maxMessageBytes
        ? text
        : fallback;
    } catch (error) {
      if (!(error instanceof EvaluationError)) asUnevaluated(error);
      return fallback;
    }
  }
}

/** The object that a write leaves: the server keeps the part that the write is not for, and its own metadata. */
function written(
  resource: Resource,
  object: JsonObject,
  old: JsonObject | undefined,
  part = 'main',
): JsonObject {
  let result = object;
  if (resource.subresources.includes('status')) {
    const { status, ...main } = part === 'main' ? object : (old ?? object);
    const kept = part === 'main' ? old?.status : object.status;
    result = kept === undefined ? main : { ...main, status: kept };
  }
  const metadata = isObject(result.metadata) ? { ...result.metadata } : {};
  if (isObject(old?.metadata)) {
    for (const name of untrackedMetadata) metadata[name] ??= old.metadata[name];
  }
  if (typeof metadata.generateName === 'string')
    metadata.name ||= generatedName(metadata.generateName);
  return { ...result, metadata };
}

/** Evaluates each rule at each value that it concerns, as the server does for a create or an update. */
export function evaluateRules(
  resource: Resource,
  object: JsonObject,
  { previous, part }: Pick<ValidateOptions, 'part' | 'previous'>,
): RuleResults {
  const { schema } = resource;
  const stored = (value: JsonObject): JsonObject => asStored(schema, value, 'full') as JsonObject;
  const old = isObject(previous) ? stored(previous) : undefined;
  const value = written(resource, stored(object), old, part);
  const run = new RuleRun();
  run.visit({ schema, value, old, parent: undefined, step: '' });
  return { issues: run.issues, unevaluated: run.unevaluated };
}
