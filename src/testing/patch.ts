import { ValidationError } from '../internal/errors.js';
import { isList, isObject } from '../internal/json.js';
import { patchContentTypes, type PatchForm } from '../patch/patch-form.js';
import { applyPatchBody } from '../patch/server-patch.js';
import type { Schema } from '../schema/schema.js';
import type { Route } from './route.js';
import { badRequest, refusal } from './status.js';

/** A document with the merge, strategic or JSON patch of a request applied to it. */
export function patched(route: Route, schema: Schema, document: unknown): unknown {
  const { resource, contentType, body } = route;
  const forms = Object.keys(patchContentTypes) as PatchForm[];
  const form = forms.find((known) => patchContentTypes[known] === contentType);
  if (!form || (form === 'strategic' && resource.custom)) {
    throw refusal(
      415,
      'UnsupportedMediaType',
      `${resource.kind} takes no ${contentType ?? 'body'}`,
    );
  }
  if (!(form === 'json' ? isList(body) : isObject(body))) {
    throw badRequest(`the body is not of the type ${patchContentTypes[form]}`);
  }
  try {
    return applyPatchBody(schema, document, form, body);
  } catch (error) {
    if (!(error instanceof ValidationError)) throw error;
    // The server does not say which operation of a JSON Patch failed.
    const generic = 'the server rejected our request due to an error in our request';
    throw refusal(422, 'Invalid', form === 'json' ? generic : error.message);
  }
}
