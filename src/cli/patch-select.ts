import type { ManifestDocument } from '../manifest/parse-documents.js';
import { splitApiVersion } from '../schema/resource.js';
import { type Identity, identityOf } from './findings.js';
import type { ObjectName } from './patch-command.js';

/** The common short names, which otherwise only a cluster knows. */
const shortNames = new Map(
  Object.entries({
    cj: 'cronjob',
    cm: 'configmap',
    crd: 'customresourcedefinition',
    crds: 'customresourcedefinition',
    deploy: 'deployment',
    ds: 'daemonset',
    hpa: 'horizontalpodautoscaler',
    ing: 'ingress',
    netpol: 'networkpolicy',
    ns: 'namespace',
    pdb: 'poddisruptionbudget',
    po: 'pod',
    pv: 'persistentvolume',
    pvc: 'persistentvolumeclaim',
    rs: 'replicaset',
    sa: 'serviceaccount',
    sts: 'statefulset',
    svc: 'service',
  }),
);

/** Whether `Deployment`, `deployments.apps`, `deploy` or the like names a document's kind. */
function namesKind(text: string, { apiVersion = '', kind = '' }: Identity): boolean {
  const [word = '', ...rest] = text.toLowerCase().split('.');
  const { group, version } = splitApiVersion(apiVersion);
  const singular = kind.toLowerCase();
  const spellings = [singular, `${singular}s`, `${singular}es`, singular.replace(/y$/, 'ies')];
  return (
    (spellings.includes(word) || shortNames.get(word) === singular) &&
    ['', group, `${version}.${group}`].includes(rest.join('.'))
  );
}

function describe({ kind = '?', name = '?', namespace }: Identity): string {
  return `${kind}/${name}${namespace === undefined ? '' : ` in ${namespace}`}`;
}

/** The one document that the command line names, or else the patch's own kind and name. */
export function selectDocument(
  documents: readonly ManifestDocument[],
  object: ObjectName | undefined,
  namespace: string | undefined,
  patch: unknown,
): ManifestDocument {
  const inPatch = identityOf(object ? undefined : patch);
  const wantedNamespace = namespace ?? inPatch.namespace;
  const identified = documents.map((document) => ({ document, id: identityOf(document.value) }));
  const named = identified.filter(({ id }) =>
    object
      ? id.name === object.name && namesKind(object.kind, id)
      : (['apiVersion', 'kind', 'name'] as const).every(
          (part) => inPatch[part] === undefined || inPatch[part] === id[part],
        ),
  );
  const inNamespace = named.filter(({ id }) => id.namespace === wantedNamespace);
  // A document without a namespace can go into any.
  const anywhere = named.filter(({ id }) => id.namespace === undefined);
  const matches =
    wantedNamespace === undefined ? named : inNamespace.length > 0 ? inNamespace : anywhere;
  const [match, another] = matches;
  if (match && !another) return match.document;

  const shown = (match ? matches : identified).map(({ id }) => describe(id));
  const list = shown.slice(0, 10).join(', ') + (shown.length > 10 ? ', ...' : '');
  throw new Error(
    match
      ? `the patch matches several documents (${list}); name one with KIND/NAME and -n`
      : `the patch matches no document; the file holds ${list || 'none'}`,
  );
}
