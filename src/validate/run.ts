import type { PathSegment } from '../fieldpath/path.js';
import type { Schema } from '../schema/schema.js';

/**
 * What a value stands for, which decides what it must hold.
 *
 * - `full`: a whole value, as for a create or a replace.
 * - `apply`: an apply configuration. List keys are required and must be unique.
 * - `merge`: a JSON merge patch. Objects are partial, null deletes, and lists are whole values.
 * - `partial`: any fragment. Null deletes, and nothing is required at any depth, not even keys.
 */
export type Mode = 'full' | 'apply' | 'merge' | 'partial';

/** How one part of a value is judged. */
export interface Rules {
  readonly mode: Mode;
  /** The server checks the value against a CRD, instead of decoding it into a Go type. */
  readonly custom: boolean;
  /** The server drops the value or barely looks at it, so only types, names and keys count. */
  readonly typesOnly?: boolean;
  /** The schema is a branch of a combinator, which says nothing of what it does not name. */
  readonly branch?: boolean;
}

/** A text that two sets of rules share exactly when they are the same. */
export function rulesKey({ mode, custom, typesOnly, branch }: Rules): string {
  return `${mode}${custom ? ' custom' : ''}${typesOnly ? ' typesOnly' : ''}${branch ? ' branch' : ''}`;
}

/** Whether an apply merges a value with what is stored, instead of replacing it. */
export function isGranular(schema: Schema): boolean {
  return schema.type === 'object' ? !schema.atomic : schema.listType !== undefined;
}

/** How many objects and lists may lie inside one another. */
export const maxDepth = 500;

/** How many objects and lists a value may hold: more than fit in the server's 3 MiB request. */
export const maxContainers = 2_000_000;

/** Puts a value into words, or only its type where it may be secret. */
export type Show = (value: unknown) => string;

/** Makes an issue's text. It waits for the path, which decides whether values may be shown. */
export type Message = (show: Show) => string;

/**
 * - `value`: a value breaks a rule.
 * - `shape`: a type, format, enum, size limit or required field is wrong. CEL rules count on those,
 *   so the server then evaluates none.
 * - `unsendable`: the value would not reach the server intact, so nothing excuses it.
 */
export type IssueKind = 'value' | 'shape' | 'unsendable';

/** An issue whose path grows, innermost step first, as the walk returns to the root. */
export interface PendingIssue {
  readonly message: Message;
  readonly kind: IssueKind;
  readonly steps: PathSegment[];
  /** The object or list that each step leads out of. */
  readonly parents: unknown[];
}

/** The state of one walk over a value. */
export interface Run {
  readonly issues: PendingIssue[];
  readonly maxIssues: number;
  readonly allowUnknown: boolean;
  /** How many more objects and lists may be entered. */
  budget: number;
  halted: boolean;
}

/** One rule, for a value whose type is right. It passes over values that it does not concern. */
export type Check = (value: unknown, run: Run) => void;

export function startRun(maxIssues: number, allowUnknown: boolean): Run {
  return { issues: [], maxIssues, allowUnknown, budget: maxContainers, halted: false };
}

/** Records an issue in the value being visited. */
export function report(run: Run, message: Message, kind: IssueKind = 'value'): void {
  if (run.halted) return;
  run.issues.push({ message, kind, steps: [], parents: [] });
  run.halted = run.issues.length >= run.maxIssues;
}

/** Places the issues from index `first` on under one step out of `parent`. */
export function nest(run: Run, first: number, parent: unknown, step: PathSegment): void {
  for (const issue of run.issues.slice(first)) {
    issue.steps.push(step);
    issue.parents.push(parent);
  }
}

/** Records an issue some steps below the value being visited. */
export function reportAt(
  run: Run,
  steps: readonly PathSegment[],
  message: Message,
  kind?: IssueKind,
): void {
  const first = run.issues.length;
  report(run, message, kind);
  for (const step of steps.toReversed()) nest(run, first, undefined, step);
}
