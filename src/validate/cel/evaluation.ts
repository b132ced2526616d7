import { KubeApplyError } from '../../internal/errors.js';

/** An error value in CEL's sense, such as a missing key. The server fails the rule with it too. */
export class EvaluationError extends KubeApplyError {}

/** The rule is beyond this evaluator, so nothing follows about the server's verdict. */
export class UnevaluatedError extends KubeApplyError {}

/** Fails the rule. The text must hold no value, since any may be secret. */
export function fail(message: string): never {
  throw new EvaluationError(message);
}

/** The state of the expression being evaluated. Evaluation is synchronous, so there is only one. */
export const evaluation: {
  stepsLeft: number;
  /** A value has been read whose type the server's type checker does not know either. */
  isDynamic: boolean;
  /** The sum of an empty list has been taken for an `int`, where the server knows its type. */
  guessesType: boolean;
} = { stepsLeft: 0, isDynamic: false, guessesType: false };

/** Making an error takes as long as this many steps. */
export const errorCost = 100;

/** Pays for work before it is done. A step is about one operation, or ten characters. */
export function charge(steps: number): void {
  if ((evaluation.stepsLeft -= steps) < 0) throw new UnevaluatedError('it costs too much');
}
