import { manifestIssues } from '../client/manifest-body.js';
import type { Session } from '../client/session.js';
import { ValidationError } from '../internal/errors.js';
import { equalJson, isList } from '../internal/json.js';
import type { ManifestDocument } from '../manifest/parse-documents.js';
import { isCrd, splitApiVersion } from '../schema/resource.js';
import type { Target } from '../transport/request.js';
import type { PathIssue } from '../validate/find-issues.js';
import type { ApplyFlags } from './apply-command.js';
import {
  type Finding,
  findingsAt,
  identify,
  identityOf,
  kindsDefinedBy,
  type Manifest,
  placeOf,
} from './findings.js';
import { kindLookup } from './kind-lookup.js';

/** One object to apply. */
export interface Step extends Manifest {
  readonly target: Target & { readonly name: string };
  /** The documents of the same input that define its kind and its namespace. */
  readonly crd: ManifestDocument | undefined;
  readonly namespace: ManifestDocument | undefined;
}

/** The steps in the order to take them. They may be taken only if there are no findings. */
export interface Plan {
  readonly steps: readonly Step[];
  readonly findings: readonly Finding[];
}

function isNamespace(value: unknown): boolean {
  const { apiVersion, kind } = identityOf(value);
  return apiVersion === 'v1' && kind === 'Namespace';
}

/** Where an object goes, or why it has no place. */
function address(
  session: Session,
  { resource, object }: Manifest,
  flags: ApplyFlags,
): Step['target'] | PathIssue[] {
  const { name, namespace: written } = identityOf(object);
  const namespace = resource.scope === 'Cluster' ? undefined : written;
  if (namespace && flags.namespace && namespace !== flags.namespace) {
    const message = `is ${JSON.stringify(namespace)}, but -n says ${JSON.stringify(flags.namespace)}`;
    return [{ path: ['metadata', 'namespace'], message }];
  }
  try {
    return session.target(resource, 'patch', { name, namespace });
  } catch (error) {
    if (!(error instanceof ValidationError)) throw error;
    return error.issues.map(({ path, message }) => ({
      path: path ? path.split('.') : [],
      message,
    }));
  }
}

function objectKey({ resource, namespace, name }: Target): string {
  const { group } = splitApiVersion(resource.apiVersion);
  return JSON.stringify([group, resource.kind, namespace, name]);
}

/** Checks every document without writing anything, and puts CRDs and namespaces first. */
export async function planApply(
  session: Session,
  documents: readonly ManifestDocument[],
  flags: ApplyFlags,
): Promise<Plan> {
  const crds = new Map(
    documents.flatMap((document) => kindsDefinedBy(document).map((kind) => [kind, document])),
  );
  const namespaces = new Map(
    documents
      .filter(({ value }) => isNamespace(value))
      // Of a namespace that is given twice, the first is the one that is applied.
      .reverse()
      .map((one) => [identityOf(one.value).name, one]),
  );
  const lookup = await kindLookup({}, session, [...crds.keys()]);
  const resolver = session.kinds;
  const refreshed = new Set<unknown>();

  const faultsOf = async ({ resource, object }: Manifest): Promise<PathIssue[]> => {
    const faults = manifestIssues(resource, object);
    if (faults.length === 0 || !resource.custom || crds.has(resource)) return faults;
    // What the cluster publishes lags behind a CRD that was changed a moment ago.
    const refresh = !refreshed.has(resource);
    refreshed.add(resource);
    const current = await resolver.byKind(resource.apiVersion, resource.kind, { refresh });
    return manifestIssues(current, object);
  };

  const steps = new Map<string, Step>();
  const add = async (manifest: Manifest): Promise<PathIssue[]> => {
    const faults = await faultsOf(manifest);
    const target = faults.length > 0 ? faults : address(session, manifest, flags);
    if (isList(target)) return target;
    const first = steps.get(objectKey(target));
    if (!first) {
      const namespace = target.namespace ? namespaces.get(target.namespace) : undefined;
      steps.set(objectKey(target), {
        ...manifest,
        target,
        crd: crds.get(manifest.resource),
        namespace,
      });
    }
    if (!first || equalJson(first.object, manifest.object)) return [];
    // One manager applies both, so the second would remove what only the first sets.
    const message = `the same object is given differently at ${placeOf(first.document)}; join the two`;
    return [{ path: [], message }];
  };

  const findings: Finding[][] = [];
  for (const document of documents) {
    const found = await identify(document, lookup);
    findings.push(isList(found) ? found : findingsAt(document, await add(found)));
  }
  const rank = ({ object }: Step): number => (isCrd(object) || isNamespace(object) ? 0 : 1);
  const ordered = [...steps.values()].sort((left, right) => rank(left) - rank(right));
  return { steps: ordered, findings: findings.flat() };
}
