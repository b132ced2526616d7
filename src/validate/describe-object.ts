import { isObject } from '../schema/json.js';

/** An object as messages name it, as far as it says who it is: `Service prod/dns`. */
export function describeObject({ kind }: { readonly kind: string }, object: unknown): string {
  const { name, namespace } = isObject(object) && isObject(object.metadata) ? object.metadata : {};
  const place = typeof namespace === 'string' ? namespace : '';
  if (typeof name !== 'string' || name === '') return place ? `${kind} in ${place}` : kind;
  return `${kind} ${place && `${place}/`}${name}`;
}
