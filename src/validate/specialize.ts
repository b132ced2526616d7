import type { Schema } from '../schema/schema.js';
import type { RequiredCheck } from './checks.js';
import { type Check, maxDepth, type Run, startRun } from './run.js';
import { type Plan, visit, visitEntry } from './walk.js';

// One walk for all schemas meets every shape of object, so V8 can specialize it for none. A plan in
// heavy use is therefore written out as JavaScript, with a function for each type. That code holds
// no rules: it passes over what is plainly right, calls the plan's checks, and leaves the rest to
// the walk. Of a schema only field names enter it, as JSON strings.

/** How many objects and lists a plan walks before writing it out is worth the time. */
const hotAfter = 2000;

const integerTypes: readonly Schema['type'][] = [
  'integer',
  'number',
  'int-or-string',
  'quantity',
  'any',
];

class Writer {
  readonly constants: unknown[] = [];
  readonly functions: string[] = [];
  private readonly names = new Map<Plan, string>();

  /** The name of the function that walks an object or a list of a plan. */
  walkOf(plan: Plan): string {
    let name = this.names.get(plan);
    if (name) return name;
    this.names.set(plan, (name = `walk${this.names.size}`));
    const isList = plan.type === 'list';
    const isOdd = isList ? '!Array.isArray(parent)' : 'parent?.constructor !== Object';
    this.functions.push(`function ${name}(parent, run, depth) {
      if (${isOdd} || depth >= ${maxDepth} || --run.budget < 0) return visit(${this.constant(plan)}, parent, run, depth);
      ${isList ? this.items(plan) : this.entries(plan)}
      if (run.halted) return;
      ${this.checks(plan, 'parent')}
    }`);
    return name;
  }

  private constant(value: unknown): string {
    return `constant${this.constants.push(value) - 1}`;
  }

  private checks(plan: Plan, variable: string): string {
    return plan.checks
      .map((check: RequiredCheck) => {
        const call = `${this.constant(check)}(${variable}, run);`;
        const { field } = check;
        const isSimple = field !== undefined && !(field in Object.prototype);
        return isSimple ? `if (${variable}[${JSON.stringify(field)}] == null) ${call}` : call;
      })
      .join('');
  }

  /** Statements that go on to the next turn of the loop if they can deal with `value`. */
  private usualValue(plan: Plan | undefined): string {
    if (!plan) return '';
    const { type } = plan;
    if (type === 'object' || type === 'list') {
      return `if (value != null) { ${this.walkOf(plan)}(value, run, depth + 1); continue; }`;
    }
    const tests = [
      plan.takesStrings && "typeof value === 'string'",
      integerTypes.includes(type) && "typeof value === 'number' && (value | 0) === value",
      (type === 'boolean' || type === 'any') && "typeof value === 'boolean'",
    ];
    return `if (${tests.filter(Boolean).join(' || ')}) { ${this.checks(plan, 'value')} continue; }`;
  }

  private items(plan: Plan): string {
    const item = plan.item();
    return `for (let index = 0; index < parent.length && !run.halted; index++) {
      const value = parent[index];
      ${this.usualValue(item)}
      if (value !== null || ${String(!item.nullItem)}) visit(${this.constant(item)}, value, run, depth + 1);
    }`;
  }

  /** Only the fields that values have had so far get a case, which keeps the code short. */
  private entries(plan: Plan): string {
    const cases = Array.from(
      plan.seenFields(),
      ([name, field]) => `case ${JSON.stringify(name)}: ${this.usualValue(field)} break;`,
    );
    return `for (const name in parent) {
      if (run.halted) return;
      const value = parent[name];
      ${plan.schema.fields ? `switch (name) { ${cases.join('\n')} }` : this.usualValue(plan.entry(''))}
      visitEntry(${this.constant(plan)}, name, value, run, depth + 1);
    }`;
  }
}

type Walk = (value: unknown, run: Run, depth: number) => void;

/** A walk that finds an issue wherever `visit` does, but gives it no path. The plan is an object's. */
export function specialize(plan: Plan): Walk {
  const writer = new Writer();
  const root = writer.walkOf(plan);
  const constants = writer.constants.map((_, index) => `constant${index}`).join();
  const source = `const [${constants}] = constants;\n${writer.functions.join('\n')}\nreturn ${root};`;
  try {
    // eslint-disable-next-line @typescript-eslint/no-implied-eval
    const define = new Function('constants', 'visit', 'visitEntry', source) as (
      ...all: unknown[]
    ) => Walk;
    return define(writer.constants, visit, visitEntry);
  } catch (error) {
    // Node runs with --disallow-code-generation-from-strings.
    if (error instanceof EvalError) return (value, run, depth) => visit(plan, value, run, depth);
    throw error;
  }
}

/** The check of a plan, which becomes specialized once it has done much work. */
export function selfTuning(plan: Plan): Check {
  let walked = 0;
  let specialized: Walk | undefined;
  return (value, run) => {
    if (specialized) {
      const trial = startRun(1, run.allowUnknown);
      specialized(value, trial, 0);
      if (!trial.halted) return;
    }
    const { budget } = run;
    visit(plan, value, run, 0);
    walked += budget - run.budget;
    if (walked > hotAfter) specialized ??= specialize(plan);
  };
}
