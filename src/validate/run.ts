import type { PathSegment } from '../fieldpath/path.js';

/** How many objects and lists may lie inside one another. */
export const maxDepth = 500;

/** How many objects and lists a value may hold: more than fit in the server's 3 MiB request. */
export const maxContainers = 2_000_000;

/** Puts a value into words, or only its type where it may be secret. */
export type Show = (value: unknown) => string;

/** Makes a fault's text. It waits for the path, which decides whether values may be shown. */
export type Message = (show: Show) => string;

/** A fault whose path grows, innermost step first, as the walk returns to the root. */
export interface Finding {
  readonly message: Message;
  /** The value would not reach the server intact, so nothing excuses it. */
  readonly unsendable: boolean;
  readonly steps: PathSegment[];
  /** The object or list that each step leads out of. */
  readonly parents: unknown[];
}

/** The state of one walk over a value. */
export interface Run {
  readonly findings: Finding[];
  readonly maxFindings: number;
  readonly allowUnknown: boolean;
  /** How many more objects and lists may be entered. */
  budget: number;
  halted: boolean;
}

/** One rule, for a value whose type is right. It passes over values that it does not concern. */
export type Check = (value: unknown, run: Run) => void;

export function startRun(maxFindings: number, allowUnknown: boolean): Run {
  return { findings: [], maxFindings, allowUnknown, budget: maxContainers, halted: false };
}

/** Records a fault in the value being visited. */
export function report(run: Run, message: Message, unsendable = false): void {
  if (run.halted) return;
  run.findings.push({ message, unsendable, steps: [], parents: [] });
  run.halted = run.findings.length >= run.maxFindings;
}

/** Places the findings from index `first` on under one step out of `parent`. */
export function nest(run: Run, first: number, parent: unknown, step: PathSegment): void {
  for (const finding of run.findings.slice(first)) {
    finding.steps.push(step);
    finding.parents.push(parent);
  }
}

/** Records a fault some steps below the value being visited. */
export function reportAt(run: Run, steps: readonly PathSegment[], message: Message): void {
  const first = run.findings.length;
  report(run, message);
  for (const step of steps.toReversed()) nest(run, first, undefined, step);
}
