import { aBoolean, anyValue, checkOptions } from '../internal/options.js';
import type { FullOf, InNamespace, Ref, ResourceWith, Stored } from '../schema/resource.js';
import type { CallOptions } from '../transport/request.js';
import { selectionRules, sharedRules } from './options.js';
import {
  findObject,
  getObject,
  listAll,
  type ListOptions,
  listPages,
  type ObjectList,
} from './read.js';
import type { Session, WriteOptions } from './session.js';
import {
  createObject,
  deleteCollection,
  type DeleteCollectionOptions,
  deleteObject,
  type DeleteOptions,
  replaceObject,
} from './write.js';

/** A whole object to create. Its `apiVersion` and `kind` may be left out. */
type NewObject<Full> = { [Key in keyof Full as Exclude<Key, 'apiVersion' | 'kind'>]: Full[Key] } & {
  [Key in keyof Full as Extract<Key, 'apiVersion' | 'kind'>]?: Full[Key];
};

/** Reading, creating, replacing and deleting whole objects. */
export interface ObjectMethods {
  /**
   * Reads an object. A missing one is an `ApiError` with the code 404.
   *
   * @example
   * const db = await client.get(StatefulSet, { name: 'db', namespace: 'prod' });
   */
  get<R extends ResourceWith<'get'>>(
    resource: R,
    ref: Ref<R>,
    options?: CallOptions,
  ): Promise<Stored<R>>;

  /** Like `get`, but gives `undefined` for a missing object. A missing kind is still an error. */
  find<R extends ResourceWith<'get'>>(
    resource: R,
    ref: Ref<R>,
    options?: CallOptions,
  ): Promise<Stored<R> | undefined>;

  /**
   * Reads every matching object, page by page, as of one moment.
   *
   * @example
   * const { items } = await client.list(Pod, { namespace: 'prod', labelSelector: { app: 'db' } });
   */
  list<R extends ResourceWith<'list'>>(
    resource: R,
    options?: ListOptions<R>,
  ): Promise<ObjectList<Stored<R>>>;

  /**
   * Like `list`, but holds one page at a time. The server keeps the list for about five minutes;
   * after that, the next page is an `ApiError` with the code 410.
   */
  listPages<R extends ResourceWith<'list'>>(
    resource: R,
    options?: ListOptions<R>,
  ): AsyncIterable<ObjectList<Stored<R>>>;

  /**
   * Creates an object, and fails if it exists.
   *
   * @example
   * await client.create(ConfigMap, { metadata: { generateName: 'run-' }, data: { step: '1' } });
   */
  create<R extends ResourceWith<'create'>>(
    resource: R,
    object: NewObject<FullOf<R>>,
    options?: WriteOptions,
  ): Promise<Stored<R>>;

  /**
   * Writes a whole object over the stored one. It fails with a 409 if the object has changed since
   * its `resourceVersion`; `update` reads it again and retries.
   */
  replace<R extends ResourceWith<'update'>>(
    resource: R,
    object: FullOf<R>,
    options?: WriteOptions,
  ): Promise<Stored<R>>;

  /**
   * Asks for an object's deletion. Finalizers or a grace period may keep it for a while.
   *
   * @example
   * await client.delete(Pod, pod.metadata, { preconditions: { uid: pod.metadata.uid } });
   */
  delete<R extends ResourceWith<'delete'>>(
    resource: R,
    ref: Ref<R>,
    options?: DeleteOptions,
  ): Promise<void>;

  /**
   * Deletes the matching objects in one namespace. An empty selector is refused.
   *
   * @example
   * await client.deleteCollection(Job, { namespace: 'ci', labelSelector: { run: '42' } });
   */
  deleteCollection<R extends ResourceWith<'deletecollection'>>(
    resource: R,
    options: DeleteCollectionOptions & InNamespace<R>,
  ): Promise<void>;
}

const listRules = {
  ...selectionRules,
  allNamespaces: aBoolean,
  pageSize: anyValue,
  ...sharedRules,
};

export function objectMethods(session: Session): ObjectMethods {
  return {
    async get(resource, ref, options) {
      checkOptions(options, sharedRules);
      return (await getObject(session, session.target(resource, 'get', ref), options)) as never;
    },
    async find(resource, ref, options) {
      checkOptions(options, sharedRules);
      return (await findObject(session, session.target(resource, 'get', ref), options)) as never;
    },
    async list(resource, options) {
      checkOptions(options, listRules);
      return listAll(session, resource, options);
    },
    async *listPages(resource, options) {
      checkOptions(options, listRules);
      yield* listPages(session, resource, options);
    },
    create: (resource, object, options) => createObject(session, resource, object, options),
    replace: (resource, object, options) => replaceObject(session, resource, object, options),
    delete: (resource, ref, options) => deleteObject(session, resource, ref, options),
    deleteCollection: (resource, options) => deleteCollection(session, resource, options),
  };
}
