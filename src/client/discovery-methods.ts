import { ValidationError } from '../internal/errors.js';
import { isObject } from '../internal/json.js';
import { aBoolean, checkOptions } from '../internal/options.js';
import type { DynamicResource } from '../schema/resource.js';
import type { CallOptions } from '../transport/request.js';
import type { KindOptions } from './discovery/kind-reader.js';
import type { KindName } from './discovery/kind-resolver.js';
import { sharedRules } from './options.js';
import type { Session } from './session.js';

/** The calls of a client that ask the cluster about its kinds. */
export interface DiscoveryMethods {
  /**
   * A kind as the cluster describes it, for every call and for informers, with no generated code.
   * Writes are validated against the cluster's schema, which is read once.
   *
   * @throws `UnknownKindError` if the cluster does not serve it.
   * @example
   * ```ts
   * const Certificate = await client.resource('cert-manager.io/v1', 'Certificate');
   * const { items } = await client.list(Certificate, { allNamespaces: true });
   * ```
   */
  resource(apiVersion: string, kind: string, options?: KindOptions): Promise<DynamicResource>;
  /** Finds a kind by a name that kubectl takes, such as `sts` or `deployments.apps`. */
  resource(name: string, options?: KindOptions): Promise<DynamicResource>;

  /** Whether the cluster serves a kind now. It rejects, rather than guess, if the API is down. */
  serves(kind: KindName, options?: CallOptions): Promise<boolean>;
}

function refuseKind(expected: string): never {
  throw new ValidationError('kind', [{ path: '', message: `expected ${expected}` }]);
}

export function discoveryMethods({ kinds }: Session): DiscoveryMethods {
  return {
    async resource(first: unknown, second?: string | KindOptions, third?: KindOptions) {
      const options = typeof second === 'string' ? third : second;
      checkOptions(options, { refresh: aBoolean, schema: aBoolean, ...sharedRules });
      if (typeof first !== 'string') return refuseKind('an apiVersion and a kind, or a name');
      return typeof second === 'string'
        ? kinds.byKind(first, second, options)
        : kinds.byName(first, options);
    },
    async serves(type, options) {
      checkOptions(options, sharedRules);
      const isNamed =
        isObject(type) &&
        [type.apiVersion, type.kind].every((text) => text && typeof text === 'string');
      return isNamed ? kinds.serves(type, options) : refuseKind('a kind, or { apiVersion, kind }');
    },
  };
}
