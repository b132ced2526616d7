import { type Session, sessionOf } from '../client/session.js';
import { busyUntil } from '../internal/activity.js';
import { ValidationError } from '../internal/errors.js';
import { isList, isObject } from '../internal/json.js';
import {
  anyValue,
  aSignal,
  aString,
  aWholeNumber,
  checkOptions,
  expecting,
  required,
} from '../internal/options.js';
import type { Resource } from '../schema/resource.js';
import { type ControllerOptions, planController } from './controller-options.js';
import type { OperatorSettings } from './operator.js';

/** Options of `runOperator`. */
export interface OperatorOptions<
  Kinds extends readonly Resource[] = readonly Resource[],
> extends OperatorSettings {
  /** The options of each controller, as for `runController`. No two may have the same name. */
  readonly controllers: { readonly [Index in keyof Kinds]: ControllerOptions<Kinds[Index]> };
}

function checkOperatorOptions(options: OperatorOptions): void {
  checkOptions(options, {
    client: required(
      expecting('a client', (client) => isObject(client) && Boolean(sessionOf(client))),
    ),
    name: required(aString),
    controllers: required(
      expecting('a list of at least one', (all) => isList(all) && all.length > 0),
    ),
    port: aWholeNumber(0, 65_535),
    host: aString,
    signal: aSignal,
    leaderElection: anyValue,
    registry: expecting(
      'a Registry of prom-client',
      (registry) => isObject(registry) && 'metrics' in registry,
    ),
  });
  if (options.leaderElection === false) return;
  checkOptions(options.leaderElection, {
    namespace: aString,
    identity: aString,
    leaseSeconds: aWholeNumber(1),
  });
}

/**
 * Runs controllers as one operator: it syncs their caches, waits for the Lease, and reconciles until
 * SIGTERM, SIGINT or the signal. Then it lets reconciles finish, frees the Lease and resolves. It
 * rejects on losing the Lease, or if a controller cannot start; the process should then exit.
 *
 * @example
 * ```ts
 * await runOperator({
 *   client,
 *   name: 'shop-operator',
 *   port: 8080,
 *   controllers: [{ for: client.informer(Shop), owns: [deployments], reconcile }],
 * });
 * ```
 */
export async function runOperator<const Kinds extends readonly Resource[]>(
  given: OperatorOptions<Kinds>,
): Promise<void> {
  const options = given as unknown as OperatorOptions;
  checkOperatorOptions(options);
  const plans = options.controllers.map(planController);
  const issues = plans.flatMap(({ name }, index) => {
    const message = `"${name}" is taken; metrics and children tell controllers apart by name`;
    const isTaken = plans.findIndex((other) => other.name === name) < index;
    return isTaken ? [{ path: `controllers[${index}].name`, message }] : [];
  });
  if (issues.length > 0) throw new ValidationError('options', issues);

  const session = sessionOf(options.client) as Session;
  const { Operator } = await busyUntil(
    session.activities,
    'an operator loads',
    import('./operator.js'),
  );
  await new Operator(session, plans, options).run();
}
