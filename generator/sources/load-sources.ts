import { isObject, type JsonObject } from '../../src/internal/json.js';
import { readDocuments, sourceName } from '../../src/manifest/read-documents.js';
import type { ApiModel, WarningHandler } from '../../src/schema/openapi/api-model.js';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { isOpenApi, readOpenApi } from '../../src/schema/openapi/read-openapi.js';
import { type DynamicResource, isCrd } from '../../src/schema/resource.js';
import { SourceError, sourceFailure } from '../errors.js';
import { kindDifference } from './same-schema.js';

export interface LoadOptions {
  /** Hears about odd schemas, and about whatever was left out. */
  readonly warn?: WarningHandler | undefined;
}

/** A CRD or an OpenAPI document, and the kinds that it defines. */
interface SchemaDocument {
  /** The file and, for a CRD, the line. Finding a line takes a second parse, so it waits. */
  readonly origin: () => string;
  readonly openApi: JsonObject | undefined;
  readonly resources: readonly DynamicResource[];
}

interface DefinedKind {
  readonly resource: DynamicResource;
  readonly document: SchemaDocument;
}

function kindLabel({ apiVersion, kind }: DynamicResource): string {
  return `${apiVersion} ${kind}`;
}

/**
 * Reads the CRDs and OpenAPI documents in files, folders, URLs and `-` (standard input) into one
 * model. Other documents are passed over. Throws a `SourceError` that names the source at fault.
 */
export async function loadSources(
  sources: readonly string[],
  { warn = () => undefined }: LoadOptions = {},
): Promise<ApiModel> {
  // An empty list, as from a pattern that matched nothing, is a mistake.
  if (sources.length === 0) throw new SourceError('the list of sources is empty');
  const documents: SchemaDocument[] = [];
  for (const source of new Set(sources)) documents.push(...(await readSource(source, warn)));

  const kinds = uniqueKinds(documents, warn);
  const fromCrds = [...kinds.values()].filter(({ document }) => !document.openApi);
  const custom = fromCrds.map(({ resource }) => resource);
  const openApi = documents.flatMap((document) => document.openApi ?? []);
  const model = withCustomKinds(readOpenApi(openApi, warn), custom);
  if (openApi.length > 1) warnOfMixedTypes(model, kinds, warn);
  return model;
}

/** OpenAPI documents share types by name, so one from another server can alter a kind. */
function warnOfMixedTypes(
  { resources }: ApiModel,
  kinds: ReadonlyMap<string, DefinedKind>,
  warn: WarningHandler,
): void {
  for (const resource of resources) {
    const label = kindLabel(resource);
    const own = kinds.get(label);
    const difference = own?.document.openApi && kindDifference(own.resource, resource);
    if (!difference) continue;
    const origin = own.document.origin();
    warn(`${origin}: a later source redefines a type that ${label} uses (${difference})`);
  }
}

/** Adds kinds read from CRDs to a model, in place of what OpenAPI says about them. */
export function withCustomKinds(model: ApiModel, custom: readonly DynamicResource[]): ApiModel {
  const replaced = new Set(custom.map(kindLabel));
  const others = model.resources.filter((resource) => !replaced.has(kindLabel(resource)));
  return { resources: [...others, ...custom], definitions: model.definitions };
}

async function readSource(source: string, warn: WarningHandler): Promise<SchemaDocument[]> {
  const name = sourceName(source);
  const documents = await readDocuments([source]).catch((cause: unknown) => {
    // The reader's messages name the file and the line.
    throw new SourceError((cause as Error).message, { cause });
  });
  const found = documents.flatMap((document): SchemaDocument[] => {
    const { value } = document;
    if (!isObject(value)) return [];
    const openApi = isOpenApi(value) ? value : undefined;
    if (!openApi && !isCrd(value)) return [];
    const origin = (): string =>
      openApi ? document.source : `${document.source}:${document.locate([]).line}`;
    try {
      const resources = openApi ? readOpenApi([openApi]).resources : readCrd(value, warn);
      return [{ origin, openApi, resources }];
    } catch (error) {
      throw sourceFailure(origin(), error);
    }
  });
  if (found.length === 0) {
    throw new SourceError(`${name}: holds no CustomResourceDefinition and no OpenAPI document`);
  }
  if (found.every(({ resources }) => resources.length === 0)) {
    throw new SourceError(`${name}: defines no Kubernetes kind that is served`);
  }
  return found;
}

/** Each kind once. Copies must agree, except that a CRD overrules its lossy form in OpenAPI. */
function uniqueKinds(documents: SchemaDocument[], warn: WarningHandler): Map<string, DefinedKind> {
  const kinds = new Map<string, DefinedKind>();
  const crdsFirst = documents.toSorted((a, b) => Number(!!a.openApi) - Number(!!b.openApi));
  for (const document of crdsFirst) {
    for (const resource of document.resources) {
      const label = kindLabel(resource);
      const first = kinds.get(label);
      if (!first) kinds.set(label, { resource, document });
      const difference = first && kindDifference(first.resource, resource);
      if (!difference) continue;
      const origins = `${first.document.origin()} and ${document.origin()}`;
      const clash = `${origins} define ${label} differently (${difference})`;
      if (!first.document.openApi && document.openApi) warn(`${clash}; the CRD is used`);
      else throw new SourceError(`${clash}; leave one of them out`);
    }
  }
  return kinds;
}
