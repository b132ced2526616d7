import type { ASTNode } from '@marcbachmann/cel-js';
import { charge, fail, UnevaluatedError } from './evaluation.js';
import { findFunction, hasFunction } from './library/index.js';
import { type Evaluate, logical, macros, type Variables } from './macros.js';
import { parse } from './parse.js';
import {
  BuiltMap,
  compare,
  equals,
  isCelList,
  MapValue,
  noOverload,
  numberOf,
  Opaque,
  Optional,
  readable,
  typeValue,
  uint,
  type Value,
} from './values.js';

// The library parses, and this evaluates. Its own evaluator has no cost limit, matches with
// backtracking, keeps times to the millisecond, and cannot be taught the equality of set lists.

/** A compiled expression. */
export interface Program {
  /** Whether it names `oldSelf`, which makes a rule a transition rule. */
  readonly usesOldSelf: boolean;
  evaluate(self: Value, oldSelf: Value): Value;
}

const typeNames = new Map([
  ...'bool bytes double int list map null_type optional_type string type uint'
    .split(' ')
    .map((name) => [name, name] as const),
  ['google.protobuf.Timestamp', 'timestamp'],
  ['google.protobuf.Duration', 'duration'],
  ['net.IP', 'ip'],
  ['net.CIDR', 'cidr'],
]);

const relations = new Map<string, (left: Value, right: Value) => boolean>([
  ['==', equals],
  ['!=', (left, right) => !equals(left, right)],
  ['<', (left, right) => compare(left, right) < 0],
  ['<=', (left, right) => compare(left, right) <= 0],
  ['>', (left, right) => compare(left, right) > 0],
  ['>=', (left, right) => compare(left, right) >= 0],
  ['in', (item, container) => contains(container, item)],
]);

function contains(container: Value, item: Value): boolean {
  if (isCelList(container)) return container.some((each) => equals(item, each));
  return container instanceof MapValue ? container.has(item) : noOverload('in', [item, container]);
}

function lookUp(container: Value, key: Value): Value | undefined {
  if (container instanceof MapValue) return container.get(key);
  const index = numberOf(key);
  if (isCelList(container) && index !== undefined) return container[Number(index)];
  return noOverload('select', [container, key]);
}

/** Selects or indexes. Once a chain is optional, it stays so. */
function select(container: Value, key: Value, isOptional: boolean, missing: string): Value {
  if (container instanceof Optional) {
    const { value } = container;
    return value === undefined ? container : select(value, key, true, missing);
  }
  const isScalar = !(container instanceof MapValue) && !isCelList(container);
  const found = isOptional && isScalar ? undefined : lookUp(container, key);
  if (found !== undefined) return isOptional ? new Optional(readable(found)) : readable(found);
  if (isOptional) return new Optional();
  return fail(isCelList(container) ? 'index out of bounds' : missing);
}

function has(container: Value | undefined, name: string): boolean {
  if (container instanceof Optional) return has(container.value, name);
  return container instanceof MapValue && container.has(name);
}

function unwrap(value: Value): Value | undefined {
  return value instanceof Optional ? value.value : noOverload('?', [value]);
}

/** Turns a syntax tree into closures. Variables live in numbered slots, `self` and `oldSelf` first. */
class Compiler {
  usesOldSelf = false;
  /** How many nodes are compiled so far, from which a loop learns what a turn costs. */
  private size = 0;
  private readonly scope = ['self', 'oldSelf'];
  private readonly optionalMarks: readonly number[];

  constructor(optionalMarks: readonly number[]) {
    this.optionalMarks = optionalMarks;
  }

  compile(node: ASTNode): Evaluate {
    this.size++;
    const type = typeNames.get(this.qualifiedName(node) ?? '');
    if (type) return constant(typeValue(type));
    switch (node.op) {
      case 'value': {
        const { args } = node;
        const isUnsigned = typeof args === 'object' && args && !(args instanceof Uint8Array);
        return constant(isUnsigned ? uint(args.value) : args);
      }
      case 'id':
        return this.variable(node.args);
      case '.':
      case '.?': {
        const [operand, name] = [this.compile(node.args[0]), node.args[1]];
        const [isOptional, missing] = [node.op === '.?', `no such key: ${name}`];
        return (variables) => select(operand(variables), name, isOptional, missing);
      }
      case '[]':
      case '[?]': {
        const [operand, key] = [this.compile(node.args[0]), this.compile(node.args[1])];
        const isOptional = node.op === '[?]';
        const written = node.args[1].args;
        const missing = `no such key${node.args[1].op === 'value' && typeof written === 'string' ? `: ${written}` : ''}`;
        return (variables) => select(operand(variables), key(variables), isOptional, missing);
      }
      case 'list':
        return this.list(node.args, node.start);
      case 'map':
        return this.map(node.args, node.start);
      case '?:': {
        const [test, then, otherwise] = node.args.map((each) => this.compile(each)) as Triple;
        return (variables) => {
          const condition = test(variables);
          if (typeof condition !== 'boolean') return noOverload('?:', [condition]);
          return condition ? then(variables) : otherwise(variables);
        };
      }
      case '&&':
      case '||': {
        const operands = node.args.map((each) => this.compile(each));
        const decisive = node.op === '||';
        const operand = (index: number, variables: Variables): Value =>
          (operands[index] as Evaluate)(variables);
        return (variables) => logical(decisive, 2, operand, variables);
      }
      case '!_':
      case '-_':
        return this.call(node.op.charAt(0), [node.args]);
      case 'call':
        return this.globalCall(...node.args);
      case 'rcall':
        return this.methodCall(...node.args);
      default: {
        const relation = relations.get(node.op);
        if (!relation) return this.call(node.op, node.args);
        const [left, right] = [this.compile(node.args[0]), this.compile(node.args[1])];
        return (variables) => relation(left(variables), right(variables));
      }
    }
  }

  /** A dotted name that starts with no variable, such as `sets` or `google.protobuf.Duration`. */
  private qualifiedName(node: ASTNode): string | undefined {
    if (node.op === 'id') return this.scope.includes(node.args) ? undefined : node.args;
    const parent = node.op === '.' ? this.qualifiedName(node.args[0]) : undefined;
    return parent && `${parent}.${(node.args as [ASTNode, string])[1]}`;
  }

  private variable(name: string): Evaluate {
    const slot = this.scope.lastIndexOf(name);
    if (slot < 0) throw new UnevaluatedError(`unknown name ${name}`);
    if (slot === 1) this.usesOldSelf = true;
    return (variables) => readable(variables[slot] as Value);
  }

  /** An item of a literal. One that is marked with `?` gives `undefined` when it is empty. */
  private item(
    node: ASTNode,
    from: number,
    to: number,
  ): (variables: Variables) => Value | undefined {
    const evaluate = this.compile(node);
    const isOptional = this.optionalMarks.some((mark) => mark >= from && mark < to);
    return isOptional ? (variables) => unwrap(evaluate(variables)) : evaluate;
  }

  private list(nodes: readonly ASTNode[], start: number): Evaluate {
    const items = nodes.map((node, at) => this.item(node, nodes[at - 1]?.end ?? start, node.start));
    const evaluate: Evaluate = (variables) =>
      items.map((item) => item(variables)).filter((item) => item !== undefined);
    return nodes.every(({ op }) => op === 'value') ? constant(evaluate([])) : evaluate;
  }

  private map(nodes: readonly [ASTNode, ASTNode][], start: number): Evaluate {
    const entries = nodes.map(([key, value], at) => ({
      key: this.compile(key),
      value: this.item(value, nodes[at - 1]?.[1].end ?? start, key.start),
    }));
    return (variables) => {
      const map = new BuiltMap();
      for (const entry of entries) {
        const [key, value] = [entry.key(variables), entry.value(variables)];
        if (value !== undefined) map.set(key, value);
      }
      return map;
    };
  }

  private globalCall(name: string, args: readonly ASTNode[]): Evaluate {
    const [field] = args;
    if (name !== 'has' || field?.op !== '.') return this.call(name, args);
    const operand = this.compile(field.args[0]);
    return (variables) => has(operand(variables), field.args[1]);
  }

  private methodCall(name: string, receiver: ASTNode, args: readonly ASTNode[]): Evaluate {
    // A function such as `ip.isCanonical` comes before a variable that is named `ip`.
    const isNamespace =
      receiver.op === 'id' && hasFunction(`${receiver.args}::${name}`, args.length);
    const namespace = isNamespace ? receiver.args : this.qualifiedName(receiver);
    if (namespace !== undefined) return this.call(`${namespace}::${name}`, args);
    const macro = macros.get(`${name}/${args.length}`);
    if (!macro) return this.call(`.${name}`, [receiver, ...args]);

    const target = this.compile(receiver);
    const [slot, sizeBefore] = [this.scope.length, this.size];
    for (const variable of args.slice(0, macro.variables)) {
      if (variable.op !== 'id') throw new UnevaluatedError(`${name} needs the name of a variable`);
      this.scope.push(variable.args);
    }
    const bodies = args.slice(macro.variables).map((body) => this.compile(body));
    this.scope.length = slot;
    const cost = 1 + (this.size - sizeBefore) / 2;
    return macro.expand({ target, slot, isPaired: macro.variables === 2, bodies, cost });
  }

  private call(name: string, args: readonly ASTNode[]): Evaluate {
    const apply = findFunction(name, args.length);
    const operands = args.map((each) => this.compile(each));
    const evaluate: Evaluate = (variables) => {
      const values = new Array<Value>(operands.length);
      for (let at = 0; at < values.length; at++) values[at] = (operands[at] as Evaluate)(variables);
      return apply(values);
    };
    if (!args.every(({ op }) => op === 'value')) return evaluate;
    // A literal such as `duration('5m')` is parsed once.
    let literal: Value | undefined;
    return (variables) => {
      const value = literal ?? evaluate(variables);
      if (value instanceof Opaque) literal = value;
      return value;
    };
  }
}

type Triple = [Evaluate, Evaluate, Evaluate];

function constant(value: Value): Evaluate {
  return () => value;
}

/** Throws an `UnevaluatedError` if the expression has syntax or a function that is unknown here. */
export function compile(source: string): Program {
  const { root, optionalMarks } = parse(source);
  const compiler = new Compiler(optionalMarks);
  const evaluate = compiler.compile(root);
  return {
    usesOldSelf: compiler.usesOldSelf,
    evaluate(self, oldSelf) {
      charge(1 + source.length / 20);
      return evaluate([self, oldSelf]);
    },
  };
}
